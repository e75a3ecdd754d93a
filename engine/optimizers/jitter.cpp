// The estimator that probes activations and not weights; docs/forward-only.md has the method. The few weights
// that belong to no dense layer or embedding get an RGE of their own.
#include "engine/optimizers/gradient_source.hpp"
#include "engine/optimizers/probe_rounds.hpp"

namespace graft {
namespace {

constexpr int kQueriesPerOtherQuery = 16;

// The head needs no probe.
bool has_layer_to_probe(const WeightSet& trained, const ParameterLayout& layout) {
  return std::ranges::any_of(layout.tensors(), [&](const ParameterLayout::Tensor& tensor) {
    return tensor.layerwise && tensor.stage < layout.tensors().back().stage &&
           trained.has_any(tensor.offset, tensor.offset + tensor.size);
  });
}

class JitterProbes final : public GradientSource {
 public:
  JitterProbes(WeightSet weights, const ParameterLayout& layout, int graph_capacity, EstimatePlan plan)
      : trained_(std::move(weights)),
        sides_{plan.estimate.sides},
        directions_(has_layer_to_probe(trained_, layout) ? plan.queries : 0),
        rounds_({directions_ * sides_.count}, graph_capacity, plan.options, plan.memory),
        center_shares_(plan.memory.add<double>(graph_capacity)) {
    WeightSet others = trained_.without_layerwise(layout);
    if (others.count() == 0) return;
    plan.queries = (plan.queries + kQueriesPerOtherQuery - 1) / kQueriesPerOtherQuery;
    plan.estimate.estimator = Estimator::rge;
    others_ = make_weight_probes(std::move(others), plan);
  }

  void reset(Backend& backend) const override {
    if (others_) others_->reset(backend);
  }

  void compute(Objective& objective, const float* weights, float* gradient, bool /*reports*/) const override {
    if (others_) others_->compute(objective, weights, gradient, false);
    objective.recordings().replay(
        this, 0, [&] { objective.linearise(weights, trained_.first_stage(), center_shares_.data()); });
    rounds_.run(objective, [&](const ProbeRounds::Chunk& chunk) { evaluate(objective, weights, chunk); });
    objective.recordings().replay(this, 1, [&] { learn(objective, weights, gradient); });
  }

  double rehearse(Objective& objective, const float* weights, float* gradient) const override {
    Recordings& recordings = objective.recordings();
    double seconds = others_ ? others_->rehearse(objective, weights, gradient) : 0;
    seconds +=
        recordings.time([&] { objective.linearise(weights, trained_.first_stage(), center_shares_.data()); });
    seconds += rounds_.rehearse(
        objective, [&](const ProbeRounds::Chunk& chunk) { evaluate(objective, weights, chunk); });
    return seconds + recordings.time([&] { learn(objective, weights, gradient); });
  }

  bool is_recordable() const override { return rounds_.is_recordable(); }
  Passes passes() const override {
    return {static_cast<double>(rounds_.probes()) + 2 + (others_ ? others_->passes().forward : 0)};
  }
  int64_t reported_losses() const override { return 1; }

 private:
  Jittering jittering(int first_probe) const {
    return {sides_,
            directions_,
            first_probe,
            rounds_.losses(0),
            center_shares_.data(),
            std::bind_front(&WeightSet::has_any, &trained_),
            trained_.first_stage()};
  }

  void evaluate(Objective& objective, const float* weights, const ProbeRounds::Chunk& chunk) const {
    objective.evaluate_jittered(weights, chunk.replicas, jittering(chunk.first_probe), chunk.losses);
  }

  void learn(Objective& objective, const float* weights, float* gradient) const {
    if (!others_) objective.backend().zero(gradient, trained_.model_size() * sizeof(float));
    objective.add_layerwise_gradients(weights, jittering(0), gradient);
    trained_.zero_others(objective.backend(), gradient);
  }

  WeightSet trained_;
  Sides sides_;
  int directions_;
  ProbeRounds rounds_;
  Buffer<double> center_shares_;
  std::unique_ptr<GradientSource> others_;
};

}  // namespace

std::unique_ptr<GradientSource> make_jitter(WeightSet weights, const ParameterLayout& layout,
                                            int graph_capacity, const EstimatePlan& plan) {
  return std::make_unique<JitterProbes>(std::move(weights), layout, graph_capacity, plan);
}

}  // namespace graft
