add_library(graft_engine STATIC
  architecture.cpp backend_check.cpp batch.cpp batch_limits.cpp checkpoint.cpp fine_tuning.cpp inference.cpp
  labels.cpp memory_plan.cpp metrics.cpp model.cpp model_config.cpp named_models.cpp neighbourhood.cpp
  objective.cpp parameters.cpp profiled_backend.cpp recordings.cpp resident_dataset.cpp runner.cpp
  safetensors.cpp sampled_graphs.cpp schedule.cpp sharpness.cpp trainer.cpp training_cost.cpp transformer.cpp
  backbones/compt.cpp backbones/compt_block.cpp backbones/compt_layers.cpp backbones/compt_readout.cpp
  backbones/grover.cpp backbones/grover_view.cpp backbones/message_network.cpp backbones/parts.cpp
  backbones/token_merger.cpp
  optimizers/ascent_rule.cpp optimizers/backpropagation.cpp optimizers/jitter.cpp optimizers/optimizer.cpp
  optimizers/probe_rounds.cpp optimizers/weight_probes.cpp optimizers/weight_set.cpp
  layers/block.cpp layers/convolution.cpp layers/dense.cpp layers/head.cpp layers/input.cpp
  layers/self_attention.cpp layers/stack.cpp layers/whitening.cpp)
target_link_libraries(graft_engine PUBLIC graft_data PRIVATE fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)
precompile_headers(graft_engine <fmt/format.h>)
compile_together(graft_engine)
