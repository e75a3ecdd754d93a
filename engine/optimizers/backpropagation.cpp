#include "engine/optimizers/gradient_source.hpp"

namespace graft {
namespace {

class Backpropagation final : public GradientSource {
 public:
  explicit Backpropagation(WeightSet weights) : trained_(std::move(weights)) {}

  void compute(Objective& objective, const float* weights, float* gradient, bool reports) const override {
    objective.recordings().replay(this, reports, [&] {
      objective.backpropagate(weights, gradient, reports);
      trained_.zero_others(objective.backend(), gradient);
    });
  }

  double rehearse(Objective& objective, const float* weights, float* gradient) const override {
    return objective.recordings().time([&] { compute(objective, weights, gradient, false); });
  }

  bool is_recordable() const override { return true; }
  Passes passes() const override { return {1, 1}; }
  int64_t reported_losses() const override { return 1; }

 private:
  WeightSet trained_;
};

}  // namespace

std::unique_ptr<GradientSource> make_backpropagation(WeightSet weights) {
  return std::make_unique<Backpropagation>(std::move(weights));
}

}  // namespace graft
