// What chooses and tunes an optimizer. docs/optimizers.md and docs/forward-only.md give the methods.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "kernels/training_ops.hpp"

namespace graft {

class Ranks;

enum class Method { adamw, zo, szo, jitter, sgd, sam, looksam, aesam, rst, graphsam };
enum class Update { adamw, sgd };
enum class Estimator { rge, cge };

struct EstimateOptions {
  Estimator estimator = Estimator::rge;
  int sides = 2;
};

struct OptimizerOptions {
  Method method = Method::adamw;
  double weight_decay = 1e-5;
  double max_norm = 5;
  int queries = 20;      // random directions in one estimate
  int probe_chunk = 2;   // probes evaluated together, as replicas
  double radius = 0.05;  // of an ascent

  Update update = Update::adamw;  // under every method that is not itself one
  double momentum = 0;            // SGD's

  std::array<EstimateOptions, 2> estimates;  // the second is SZO's after its ascent
  std::optional<Goal> goal;                  // in place of the loss, under zo and szo
  // Patterns of WeightSet. Where SZO has one estimate of each kind, `active` limits only the CGE.
  std::vector<std::string> active, frozen;
  double active_share = 1;  // of the active coordinates, that CGE probes in a step
  bool whitens = true;      // jitter's inputs

  int looksam_period = 10;
  double looksam_alpha = 0.7;
  double rst_chance = 0.5;
  double graphsam_beta = 0.99;

  Ranks* ranks = nullptr;  // optional: the processes that share the probes

  bool probes_weights() const { return method == Method::zo || method == Method::szo; }
  bool backpropagates() const { return !probes_weights() && method != Method::jitter; }
  bool ascends() const { return method == Method::szo || method >= Method::sam; }
  Update rule() const {
    return method == Method::adamw ? Update::adamw : method == Method::sgd ? Update::sgd : update;
  }
  int estimate_count() const { return method == Method::szo ? 2 : 1; }
  bool uses(Estimator estimator) const {
    return probes_weights() &&
           (estimates[0].estimator == estimator || estimates[estimate_count() - 1].estimator == estimator);
  }
  int replicas() const {
    if (backpropagates()) return 1;
    const int sides = std::max(estimates[0].sides, estimates[estimate_count() - 1].sides);
    return uses(Estimator::cge) ? probe_chunk : std::min(probe_chunk, sides * queries);
  }
};

}  // namespace graft
