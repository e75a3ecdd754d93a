#include "engine/model.hpp"

#include <algorithm>

#include "engine/layers/whitening.hpp"

namespace graft {
namespace {

Workload completed(Workload workload, const ModelConfig& config, const PassLimits& limits,
                   const ParameterLayout& parameters) {
  workload.graphs = limits.batch.graphs;
  workload.edges = limits.batch.edges;
  workload.largest_graph = config.plain ? 0 : limits.batch.largest_graph;
  workload.replicas = limits.replicas;
  workload.parameters = limits.backward ? parameters.size() : 0;
  for (const auto& tensor : parameters.tensors()) {
    const int64_t whitened = limits.whitens && tensor.shape.size() == 2 && !tensor.transposed
                                 ? std::min<int64_t>(kWidestWhitened, tensor.shape[1])
                                 : 0;
    workload.table_size = std::max({workload.table_size, tensor.size, whitened * whitened});
  }
  return workload;
}

}  // namespace

Model::Model(const ModelConfig& config, const DropoutRates& dropout, const PassLimits& limits,
             MemoryPlan& memory) {
  check(config);
  Planner planner(config, dropout, limits, parameters_, memory);
  constexpr decltype(&make_transformer) kMakers[]{make_transformer, make_grover, make_compt};
  network_ = kMakers[static_cast<int>(config.backbone)](planner);
  const int64_t outputs =
      int64_t{config.readout == Readout::node ? limits.batch.nodes : limits.batch.graphs} * config.outputs;
  output_gradient_ = planner.gradient_in_layer("outputs", config.views() * outputs);
  if (config.views() > 1) merged_outputs_ = planner.passing("merged", outputs);
  drawn_sites_ = planner.drawn_sites();
  workload_ = completed(network_->workload(config, limits.batch), config, limits, parameters_);
}

void Model::draw_dropout(const Pass& pass) const {
  for (const DropoutSite& site : drawn_sites_)
    pass.backend.draw_dropout({pass.nodes(), site.width, pass.dropout(site)});
}

ParameterLayout parameters_of(const ModelConfig& config) {
  MemoryPlan never_committed;
  return Model(config, {}, {}, never_committed).parameters();
}

}  // namespace graft
