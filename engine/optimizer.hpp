// An optimizer sees flat vectors and an objective, so every optimizer works with every model. The
// gradient comes from backpropagation or from probes, and AdamW takes the step. See docs/optimizers.md.
#pragma once

#include "engine/memory_plan.hpp"

namespace graft {

// The loss on the current batch. Within a step it is one fixed function of the weights.
class Objective {
 public:
  virtual ~Objective() = default;

  // Overwrites `gradient`.
  virtual void backpropagate(const float* weights, float* gradient) = 0;
  virtual void evaluate(Input weights, int replicas, double* losses) = 0;
};

enum class Method { adamw, zo, szo };

struct OptimizerOptions {
  Method method = Method::adamw;
  double weight_decay = 1e-5;
  double max_norm = 5;
  int queries = 20;      // directions in one estimate
  int probe_chunk = 2;   // probes evaluated together, as replicas; even
  double radius = 0.05;  // of SZO's ascent

  bool backpropagates() const { return method == Method::adamw; }
  int replicas() const { return backpropagates() ? 1 : std::min(probe_chunk, 2 * queries); }
  int losses_per_step() const { return backpropagates() ? 1 : (method == Method::szo ? 4 : 2) * queries; }
};

class Optimizer {
 public:
  Optimizer(const OptimizerOptions& options, int64_t size, uint64_t seed, MemoryPlan& memory);

  // Once the memory is committed.
  void reset(Backend& backend) const;
  // Can be recorded. `scale` is the one that the objective's gradient carries, or null.
  void step(Backend& backend, Objective& objective, const StepState* state, float* weights,
            LossScale* scale) const;
  // What the last step followed, before clipping.
  const float* gradient() const { return gradient_.data(); }

 private:
  void estimate(Backend& backend, Objective& objective, const RandomSite& directions,
                const float* center) const;

  OptimizerOptions options_;
  int64_t size_;
  uint64_t seed_;
  Buffer<float> gradient_, first_moment_, second_moment_, probes_, ascended_;
  Buffer<double> losses_;
};

}  // namespace graft
