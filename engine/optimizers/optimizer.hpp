// An optimizer sees flat vectors and an objective, so every optimizer works with every model. A gradient
// comes from backpropagation or from probes, SAM or a variant may take it again uphill, and AdamW or SGD
// steps.
#pragma once

#include "engine/optimizers/ascent_rule.hpp"
#include "engine/optimizers/gradient_source.hpp"

namespace graft {

// Those that a step can change. Throws InputError for patterns that do not suit the model.
WeightSet trained_weights(const OptimizerOptions& options, const ParameterLayout& layout);

// All that a step leaves for later ones.
struct OptimizerState {
  std::vector<float> vectors;  // those of the two moments and the guide that the method has, end to end
  NormWatch watch;
  Passes taken;
};

class Optimizer {
 public:
  Optimizer(const OptimizerOptions& options, const ParameterLayout& layout, int graph_capacity, uint64_t seed,
            MemoryPlan& memory);

  // Once the memory is committed.
  void reset(Backend& backend) const;
  // On the batch that is selected, with the objective's state uploaded. It waits for the device only to
  // exchange losses with other ranks, and under AE-SAM.
  void step(Objective& objective, float* weights, uint32_t number, const StepPlace& place);
  // Predicts a step's seconds. It keeps the weights, but spoils gradient() and the objective's total.
  double rehearse(Objective& objective, const float* weights) const;

  // What the last step followed, before clipping.
  float* gradient() const { return gradient_.data(); }
  int64_t trained_count() const { return trained_.count(); }
  int64_t reported_losses() const;  // in a step
  Passes expected_passes() const;   // in a step
  Passes passes_taken() const { return taken_; }

  OptimizerState state(Backend& backend) const;
  // Throws std::invalid_argument for that of another model or method.
  void restore(Backend& backend, const OptimizerState& state);

 private:
  std::vector<float*> carried_vectors() const;
  bool find_gradient(Objective& objective, const float* weights, bool both, const StepPlace& place);
  void descend(Objective& objective, float* weights) const;

  OptimizerOptions options_;
  int64_t size_;
  uint64_t seed_;
  WeightSet trained_;
  std::unique_ptr<GradientSource> first_, second_;  // the second is null without an ascent
  Buffer<float> gradient_, first_moment_, second_moment_, mask_, ascended_;
  Buffer<float> guide_, own_gradient_;  // LookSAM's v and g, or GraphSAM's e
  Buffer<double> squares_;
  NormWatch watch_;
  Passes taken_;
};

}  // namespace graft
