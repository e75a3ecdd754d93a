// GROVER: two views that share no weights, and a head on each. Its stages are the views, and then the heads.
#include "data/molecule_features.hpp"
#include "engine/backbones/grover_view.hpp"
#include "engine/network.hpp"

namespace graft {
namespace {

constexpr int kViews = 2;

struct ViewHead {
  ViewHead(Planner& planner, const std::string& view, int width)
      : hidden(grover_dense(planner, {.name = "head1." + view,
                                      .inputs = width,
                                      .outputs = 2 * width,
                                      .activation = Activation::relu,
                                      .dropout = planner.dropout.ffn})),
        last(grover_dense(planner,
                          {.name = "head2." + view, .inputs = 2 * width, .outputs = planner.config.outputs})),
        held(planner.own<float>(planner.node_matrix(width))) {}

  Dense hidden, last;
  Buffer<float> held;
};

class Grover final : public Network {
 public:
  explicit Grover(Planner& planner)
      : width_(planner.config.size.width),
        outputs_(planner.config.outputs),
        views_{{planner, false}, {planner, true}} {
    planner.parameters.set_stage(1);
    Planner graphs = head_planner(planner);
    for (const GroverView& view : views_) heads_.emplace_back(graphs, view.name(), width_);
    joined_ = graphs.result("views", graphs.node_matrix(kViews * outputs_));
    last_gradient_ = graphs.gradient("one view", graphs.node_matrix(outputs_));
    hidden_gradient_ = graphs.gradient("head", graphs.node_matrix(2 * width_));
    pooled_gradient_ = planner.gradient("pooled", graphs.node_matrix(width_));
  }

  void reset(Backend& backend) const override {
    for (const GroverView& view : views_) view.reset(backend);
  }

  Input forward(const Pass& pass) override {
    const Pass graphs = over_graphs(pass);
    Output place = joined_.replicas();
    for (int view = 0; view < kViews; ++view, place.data += outputs_) {
      auto& [hidden, last, held] = heads_[view];
      const Input pooled = pass.first_stage == 0 ? views_[view].forward(pass) : Input{held.data()};
      pass.backend.transfer({graphs.nodes(),
                             pass.replicas,
                             outputs_,
                             {last.forward(graphs, hidden.forward(graphs, pooled))},
                             outputs_,
                             place,
                             kViews * outputs_});
    }
    return joined_.replicas();
  }

  std::vector<Input> embeddings() const override {
    return {heads_[0].hidden.input(), heads_[1].hidden.input()};
  }

  void backward(const Pass& pass, const float* given) const override {
    for (int view = 0; view < kViews; ++view, given += outputs_) {
      pass.backend.transfer({pass.batch.label_rows,
                             1,
                             outputs_,
                             {{given}},
                             kViews * outputs_,
                             {last_gradient_.data()},
                             outputs_});
      heads_[view].last.backward(pass, last_gradient_.data(), {.input = hidden_gradient_.data()});
      heads_[view].hidden.backward(pass, hidden_gradient_.data(), {.input = pooled_gradient_.data()});
      if (!pass.jitter) views_[view].backward(pass, pooled_gradient_.data());
    }
  }

  void hold(const Pass& pass, int /*stage*/) override {
    for (int view = 0; view < kViews; ++view) {
      pass.backend.blend({.rows = pass.batch.label_rows,
                          .width = width_,
                          .first = views_[view].forward(pass),
                          .output = {heads_[view].held.data()}});
    }
  }

  Workload workload(const ModelConfig& config, const BatchLimits& batch) const override {
    return {.nodes = kRowTokens * std::max({batch.nodes, batch.edge_rows(batch.nodes), width_}),
            .width = std::max({kRowTokens * width_, config.size.ffn_width, kViews * outputs_,
                               kGroverAtomWidth + std::max(width_, kGroverBondFlags)})};
  }

 private:
  int width_, outputs_;
  GroverView views_[kViews];
  std::vector<ViewHead> heads_;
  Buffer<float> joined_, last_gradient_, hidden_gradient_, pooled_gradient_;
};

}  // namespace

std::unique_ptr<Network> make_grover(Planner& planner) { return std::make_unique<Grover>(planner); }

}  // namespace graft
