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
  const int64_t widest_input =
      std::min(kWidestWhitened, std::max({size.width, size.ffn_width, size.heads * size.head_width}));
  return {.nodes = limits.batch.nodes,
          .graphs = limits.batch.graphs,
          .edges = limits.batch.edges,
          .largest_graph = config.plain ? 0 : limits.batch.largest_graph,
          .replicas = limits.replicas,
          .width = std::max({size.width, size.ffn_width, 3 * size.heads * size.head_width, config.outputs,
                             schema.sparse ? 0 : schema.node_dense, kWalkSteps}),
          .table_size = std::max(
              {largest_tensor, input_rows * size.width, limits.whitens ? widest_input * widest_input : 0}),
          .heads = size.heads,
          .head_width = size.head_width,
          .edge_table_rows = std::reduce(schema.edge_vocab.begin(), schema.edge_vocab.end()),
          .gine_width = config.architecture.gnn() == Gnn::gine ? size.width : 0,
          .parameters = limits.backward ? parameters.size() : 0};
}

}  // namespace

Model::Layers::Layers(Planner& planner)
    : input(planner),
      before(planner.config.architecture.combine() == Combine::before ? make_convolution(planner, "gnn")
                                                                      : nullptr),
      stack(planner),
      head(planner) {}

Model::Model(const ModelConfig& config, const DropoutRates& dropout, const PassLimits& limits,
             MemoryPlan& memory)
    : width_(config.size.width) {
  check(config);
  Planner planner(config, dropout, limits, parameters_, memory);
  layers_ = std::make_unique<Layers>(planner);
  output_gradient_ =
      planner.gradient_in_layer("outputs", int64_t{layers_->head.row_capacity()} * config.outputs);
  state_gradient_ = planner.gradient("state", planner.node_matrix(config.size.width));
  if (limits.resumes) {
    held_state_ = planner.single("held state", planner.node_matrix(width_));
    held_other_ = planner.single("held other", planner.node_matrix(width_));
  }
  drawn_sites_ = planner.drawn_sites();
  workload_ = workload_of(config, limits, parameters_);
}

BlockStack::Carried Model::start(const Pass& pass) {
  Input first = layers_->input.forward(pass);
  if (layers_->before) first = layers_->before->forward(pass, first, first);
  return layers_->stack.start(first);
}

Input Model::forward(const Pass& pass) {
  BlockStack& stack = layers_->stack;
  const BlockStack::Carried last = pass.first_stage == 0
                                       ? stack.forward(pass, start(pass), 0, stack.depth())
                                       : stack.forward(pass, held_, pass.first_stage - 1, stack.depth());
  return layers_->head.forward(pass, stack.result(last));
}

void Model::hold(const Pass& pass, int stage) {
  const auto copy = [&](Input from, const Buffer<float>& to) {
    if (from)
      pass.backend.blend({.rows = pass.nodes(), .width = width_, .first = from, .output = {to.data()}});
    return Input{from ? to.data() : nullptr};
  };
  const auto [state, other] = layers_->stack.forward(pass, start(pass), 0, stage - 1);
  held_ = {copy(state, held_state_), copy(other, held_other_)};
}

void Model::draw_dropout(const Pass& pass) const {
  for (const DropoutSite& site : drawn_sites_)
    pass.backend.draw_dropout({pass.nodes(), site.width, pass.dropout(site)});
}

void Model::backward(const Pass& pass) const {
  float* gradient = state_gradient_.data();
  layers_->head.backward(pass, output_gradient(), gradient);
  if (pass.jitter) return;
  layers_->stack.backward(pass, gradient);
  if (layers_->before) layers_->before->backward(pass, gradient, gradient);
  layers_->input.backward(pass, gradient);
}

ParameterLayout parameters_of(const ModelConfig& config) {
  MemoryPlan never_committed;
  return Model(config, {}, {}, never_committed).parameters();
}

}  // namespace graft
