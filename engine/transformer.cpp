// The graph Transformer. Its stages are the input with any GNN before the blocks, each block, and the head.
#include <numeric>

#include "engine/layers/head.hpp"
#include "engine/layers/input.hpp"
#include "engine/layers/stack.hpp"
#include "engine/network.hpp"

namespace graft {
namespace {

class Transformer final : public Network {
 public:
  explicit Transformer(Planner& planner)
      : width_(planner.config.size.width),
        input_(planner),
        before_(planner.config.architecture.combine() == Combine::before ? make_convolution(planner, "gnn")
                                                                         : nullptr),
        stack_(planner),
        head_(planner),
        state_gradient_(planner.gradient("state", planner.node_matrix(width_))) {
    if (!planner.limits.resumes) return;
    held_state_ = planner.single("held state", planner.node_matrix(width_));
    held_other_ = planner.single("held other", planner.node_matrix(width_));
  }

  Input forward(const Pass& pass) override {
    const BlockStack::Carried last = pass.first_stage == 0
                                         ? stack_.forward(pass, start(pass), 0, stack_.depth())
                                         : stack_.forward(pass, held_, pass.first_stage - 1, stack_.depth());
    return head_.forward(pass, stack_.result(last));
  }

  std::vector<Input> embeddings() const override { return {head_.embedding()}; }

  void backward(const Pass& pass, const float* given) const override {
    pass.backend.defer_sums([&] {
      float* gradient = state_gradient_.data();
      head_.backward(pass, given, gradient);
      if (pass.jitter) return;
      stack_.backward(pass, gradient);
      if (before_) before_->backward(pass, gradient, gradient);
      input_.backward(pass, gradient);
    });
  }

  void hold(const Pass& pass, int stage) override {
    const auto copy = [&](Input from, const Buffer<float>& to) {
      if (from)
        pass.backend.blend({.rows = pass.nodes(), .width = width_, .first = from, .output = {to.data()}});
      return Input{from ? to.data() : nullptr};
    };
    const auto [state, other] = stack_.forward(pass, start(pass), 0, stage - 1);
    held_ = {copy(state, held_state_), copy(other, held_other_)};
  }

  Workload workload(const ModelConfig& config, const BatchLimits& batch) const override {
    const ModelSize& size = config.size;
    const FeatureSchema& schema = config.schema;
    const int64_t input_rows =
        std::reduce(schema.node_vocab.begin(), schema.node_vocab.end()) + 2 * kDegreeRows;
    return {.nodes = batch.nodes,
            .width = std::max({size.width, size.ffn_width, 3 * size.heads * size.head_width, config.outputs,
                               schema.sparse ? 0 : schema.node_dense, kWalkSteps}),
            .table_size = input_rows * size.width,
            .heads = size.heads,
            .head_width = size.head_width,
            .edge_table_rows = std::reduce(schema.edge_vocab.begin(), schema.edge_vocab.end()),
            .gine_width = config.architecture.gnn() == Gnn::gine ? size.width : 0};
  }

 private:
  BlockStack::Carried start(const Pass& pass) {
    Input first = input_.forward(pass);
    if (before_) first = before_->forward(pass, first, first);
    return stack_.start(first);
  }

  int width_;
  InputLayer input_;
  std::unique_ptr<Convolution> before_;
  BlockStack stack_;
  Head head_;
  Buffer<float> state_gradient_, held_state_, held_other_;
  BlockStack::Carried held_;
};

}  // namespace

std::unique_ptr<Network> make_transformer(Planner& planner) { return std::make_unique<Transformer>(planner); }

}  // namespace graft
