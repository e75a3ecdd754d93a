// When SAM's variants take both gradients: the one at the weights, and the one at the ascended weights.
#pragma once

#include "engine/optimizers/options.hpp"

namespace graft {

// What only the host needs to know of a step.
struct StepPlace {
  bool starts_epoch = true;
  double progress = 0;  // the share of the run's steps that are done
};

// For every method but AE-SAM. GraphSAM's other steps take only the second gradient, and the rest only the
// first.
bool takes_both(const OptimizerOptions& options, uint64_t seed, uint32_t step, const StepPlace& place);
// The share of steps that do: for AE-SAM a guess, and for GraphSAM that of a long epoch.
double share_taking_both(const OptimizerOptions& options);

// AE-SAM ascends where the gradient's squared norm is high among recent ones. The bar falls over the run.
struct NormWatch {
  bool is_high(double squares, double progress);

  double mean = 0, variance = std::exp(-10.0);
};

}  // namespace graft
