// The EGTAS search: train a uniform sample of models briefly, fit the surrogate that cross-validates best
// to their scores, and evolve a winner against that surrogate. The caller trains the winner.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "nas/search_space.hpp"
#include "nas/surrogates.hpp"
#include "nas/trial.hpp"

namespace graft {

// The Gaussian process takes time cubic in the number of trials.
inline constexpr int kMaxEgtasTrials = 1024;

struct EgtasOptions {
  int samples = 30;  // there are min(samples, space.model_count()) trials
  int epochs = 8;    // of each trial
  uint64_t seed = 0;
};

struct EgtasResult {
  std::vector<TrialRecord> trials;       // indexed by id
  std::vector<CrossValidation> reports;  // in the order of kAllSurrogates
  Surrogate surrogate;                   // the chosen one
  Architecture winner;
  double predicted_score;           // the chosen surrogate's, for the winner
  std::optional<int> winner_trial;  // its id, if the winner was among the samples
};

// Calls `advance` once a trial. A score that is not finite counts as a failure, and a candidate that failed
// never wins. If the samples cover the whole space, the best of them wins.
// Throws InputError for options out of range, before any training, and std::runtime_error with the first
// failure if no candidate has a score.
EgtasResult search_egtas(const SearchSpace& space, const EgtasOptions& options, const Advance& advance);

}  // namespace graft
