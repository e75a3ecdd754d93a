// How long a run is, and how its rates change.
#pragma once

#include "engine/optimizers/options.hpp"

namespace graft {

struct Schedule {
  int epochs = 1;
  int64_t steps = 0;  // if set, in place of `epochs`
  int batch_size = 32;
  double learning_rate = 1e-3;  // at its peak
  double warmup = 0.1;          // as a share of the steps
  double probe_size = 1e-3;
  // Every `decay_epochs`, these multiply the probe size and an ascent's radius.
  double probe_decay = 1, radius_decay = 1;
  int decay_epochs = 1;

  // Throws InputError for more than can be numbered.
  int64_t total_steps(int64_t examples) const;
  // It rises linearly over the warm-up, and then falls linearly to zero.
  double rate_at(int64_t step, int64_t total_steps) const;
  // These count epochs from 0. The size stops at the least whose effect on a loss fp32 can resolve.
  double probe_size_at(int epoch, const OptimizerOptions& optimizer) const;
  double radius_share_at(int epoch) const;
};

}  // namespace graft
