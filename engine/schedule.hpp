// How long a run is, and how its rates change.
#pragma once

#include "engine/optimizers/options.hpp"

namespace graft {

// After a linear warm-up. Under `exponential` the rate starts from a tenth of its peak, and ends there.
enum class Decay { linear, exponential, inverse_root };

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
  Decay decay = Decay::linear;
  double root_factor = 0;  // if set, the peak is this over the root of the warm-up's steps
  int patience = 0;        // if set, training ends after this many epochs that are not the best

  // Throws InputError for more than can be numbered.
  int64_t total_steps(int64_t examples) const;
  double rate_at(int64_t step, int64_t total_steps) const;
  // These count epochs from 0. The size stops at the least whose effect on a loss fp32 can resolve.
  double probe_size_at(int epoch, const OptimizerOptions& optimizer) const;
  double radius_share_at(int epoch) const;
};

}  // namespace graft
