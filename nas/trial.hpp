// All that a search strategy sees of training.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/architecture.hpp"

namespace graft {

struct Trial {
  int id = 0;  // counts from 0, in the order of training
  Architecture architecture;
};

struct Outcome {
  std::optional<double> score;  // higher is better
  std::string failure;          // why there is no score
};

// Trains the candidate until it has had `epochs` epochs. An exception ends the search, so a fault of this
// candidate alone belongs in Outcome::failure.
using Advance = std::function<Outcome(const Trial& trial, int epochs)>;

struct TrialRecord {
  Trial trial;
  Outcome outcome;
};

}  // namespace graft
