// Where a gradient comes from: backpropagation, or one of the estimators.
#pragma once

#include <memory>

#include "engine/objective.hpp"
#include "engine/optimizers/weight_set.hpp"

namespace graft {

struct Passes {
  double forward = 0;
  double backward = 0;
};

class GradientSource {
 public:
  virtual ~GradientSource() = default;

  // Once the memory is committed.
  virtual void reset(Backend& /*backend*/) const {}
  // Overwrites `gradient`, with zeros outside its set of weights. A source always gets the same buffers.
  // If it `reports`, it adds reported_losses() to the objective's total.
  virtual void compute(Objective& objective, const float* weights, float* gradient, bool reports) const = 0;
  // Predicts compute()'s seconds, and may spoil `gradient` and the total.
  virtual double rehearse(Objective& objective, const float* weights, float* gradient) const = 0;

  virtual bool is_recordable() const = 0;
  virtual Passes passes() const = 0;
  virtual int64_t reported_losses() const = 0;
};

// What an estimator is built from. All of a step's share `probes`, room for a chunk of weights.
struct EstimatePlan {
  const OptimizerOptions& options;
  EstimateOptions estimate;
  int queries = 0;
  uint64_t seed = 0;
  uint32_t site = 0;
  Buffer<float> probes;
  MemoryPlan& memory;
};

std::unique_ptr<GradientSource> make_backpropagation(WeightSet weights);
// RGE or CGE.
std::unique_ptr<GradientSource> make_weight_probes(WeightSet weights, const EstimatePlan& plan);
std::unique_ptr<GradientSource> make_jitter(WeightSet weights, const ParameterLayout& layout,
                                            int graph_capacity, const EstimatePlan& plan);

}  // namespace graft
