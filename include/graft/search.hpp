#pragma once

#include <functional>
#include <optional>

#include "graft/error.hpp"
#include "graft/options.hpp"

namespace graft::engine {

struct Candidate {
  int id = 0;                // from 0, in the order of proposal
  std::string architecture;  // for a trainer's "arch"
  int epoch = 1;             // that is to be trained and scored now; a candidate's come in order
};

struct Trial {
  std::string architecture;
  std::vector<double> scores;  // after each of its epochs
  std::string failure;         // empty unless it failed
};

struct SearchResult {
  std::string winner;
  std::optional<int> winner_id;  // "egtas" can choose a model that it has not tried
  std::vector<Trial> trials;     // by id
};

// Looks for the architecture that `evaluate` scores highest. It takes "strategy", "space", "budget",
// "samples", "round_size", "seed" and "epochs". With the default of one epoch, each candidate is scored once.
// With more, the weak are dropped early, and `release` is told of each id that will not come again.
// A score that is not finite, Diverged or DoesNotFit fails the candidate; if all fail, it throws a
// std::runtime_error with the first cause. Any other exception passes through at once, with no more releases.
// Both functions are called in the caller's thread.
SearchResult search(const Options& options, const std::function<double(const Candidate&)>& evaluate,
                    const std::function<void(int id)>& release = nullptr);

}  // namespace graft::engine
