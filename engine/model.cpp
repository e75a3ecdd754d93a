#include "engine/model.hpp"

#include <algorithm>
#include <numeric>

namespace graft {
namespace {

Workload workload_of(const ModelConfig& config, const PassLimits& limits, const ParameterLayout& parameters) {
  const ModelSize& size = config.size;
  const FeatureSchema& schema = config.schema;
  const int64_t input_rows =
      std::reduce(schema.node_vocab.begin(), schema.node_vocab.end()) + 2 * kDegreeRows;
  const int64_t largest_tensor =
      std::ranges::max(parameters.tensors(), {}, &ParameterLayout::Tensor::size).size;
  return {.nodes = limits.batch.nodes,
          .graphs = limits.batch.graphs,
          .edges = limits.batch.edges,
          .largest_graph = config.plain ? 0 : limits.batch.largest_graph,
          .replicas = limits.replicas,
          .width = std::max({size.width, size.ffn_width, 3 * size.heads * size.head_width, config.outputs,
                             schema.sparse ? 0 : schema.node_dense, kWalkSteps}),
          .table_size = std::max(largest_tensor, input_rows * size.width),
          .heads = size.heads,
          .head_width = size.head_width,
          .edge_table_rows = std::reduce(schema.edge_vocab.begin(), schema.edge_vocab.end()),
          .gine_width = config.architecture.gnn() == Gnn::gine ? size.width : 0,
          .parameters = parameters.size()};
}

}  // namespace

Model::Layers::Layers(Planner& planner)
    : input(planner),
      before(planner.config.architecture.combine() == Combine::before ? make_convolution(planner, "gnn")
                                                                      : nullptr),
      stack(planner),
      head(planner) {}

Model::Model(const ModelConfig& config, const DropoutRates& dropout, const PassLimits& limits,
             MemoryPlan& memory) {
  check(config);
  Planner planner(config, dropout, limits, parameters_, memory);
  layers_ = std::make_unique<Layers>(planner);
  output_gradient_ = planner.gradient("outputs", int64_t{layers_->head.row_capacity()} * config.outputs);
  state_gradient_ = planner.gradient("state", planner.node_matrix(config.size.width));
  workload_ = workload_of(config, limits, parameters_);
}

Input Model::forward(const Pass& pass) {
  Input first = layers_->input.forward(pass);
  if (layers_->before) first = layers_->before->forward(pass, first, first);
  return layers_->head.forward(pass, layers_->stack.forward(pass, first));
}

void Model::backward(const Pass& pass) const {
  float* gradient = state_gradient_.data();
  layers_->head.backward(pass, output_gradient(), gradient);
  layers_->stack.backward(pass, gradient);
  if (layers_->before) layers_->before->backward(pass, gradient, gradient);
  layers_->input.backward(pass, gradient);
}

ParameterLayout parameters_of(const ModelConfig& config) {
  MemoryPlan never_committed;
  return Model(config, {}, {}, never_committed).parameters();
}

}  // namespace graft
