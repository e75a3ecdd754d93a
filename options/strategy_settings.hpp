// The options that say what a search tries, and how much.
#pragma once

#include "nas/strategy.hpp"
#include "options/command.hpp"

namespace graft {

struct StrategySettings {
  void declare_strategy(Command& command);
  // Where a time limits the search, the default budget does not.
  void complete_strategy(bool timed);
  // The caller adds the epochs of a whole training.
  SearchProblem problem(const SpaceRequest& request, std::vector<Architecture> models, int64_t seed) const;

  std::string strategy = "adaptive", space;
  int samples = 0, budget = 0;  // 0 is not set
  int round_size = kFirstRoundSize;
};

}  // namespace graft
