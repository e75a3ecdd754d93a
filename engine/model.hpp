// A network with its parameters' layout and its buffers. It owns no weights; a pass brings them.
#pragma once

#include "engine/network.hpp"

namespace graft {

class Model {
 public:
  Model(const ModelConfig& config, const DropoutRates& dropout, const PassLimits& limits, MemoryPlan& memory);

  const ParameterLayout& parameters() const { return parameters_; }
  // What the model's operations ask of a backend.
  const Workload& workload() const { return workload_; }

  // These are Network's.
  void reset(Backend& backend) const { network_->reset(backend); }
  Input forward(const Pass& pass) { return network_->forward(pass); }
  std::vector<Input> embeddings() const { return network_->embeddings(); }
  void backward(const Pass& pass) const { network_->backward(pass, output_gradient()); }
  void hold(const Pass& pass, int stage) { network_->hold(pass, stage); }

  float* output_gradient() const { return output_gradient_.data(); }
  // Where there are two views: room for one's outputs.
  Output merged_outputs() const { return merged_outputs_.replicas(); }
  // Once a step, before its passes.
  void draw_dropout(const Pass& pass) const;

 private:
  ParameterLayout parameters_;
  std::unique_ptr<Network> network_;
  Buffer<float> output_gradient_, merged_outputs_;
  std::vector<DropoutSite> drawn_sites_;
  Workload workload_;
};

ParameterLayout parameters_of(const ModelConfig& config);

}  // namespace graft
