// All that a search strategy sees of training.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/architecture.hpp"

namespace graft {

struct Trial {
  int id = 0;  // counts from 0, in the order of proposal
  Architecture architecture;
};

// To train until it has had this many epochs, of a schedule that is as long as a whole training's.
struct Request {
  Trial trial;
  int epochs = 0;
};

struct Outcome {
  std::vector<double> scores;  // after each epoch from the first; higher is better
  std::string failure;         // why it can have no more
};

class Evaluator {
 public:
  virtual ~Evaluator() = default;

  // Whether it is within the limits that only a measurement can tell.
  virtual bool admits(const Architecture& /*architecture*/) { return true; }
  // An outcome for each request; they may train side by side. One has fewer scores than were asked for only
  // if it failed or the time ran out. An exception ends the search, so one candidate's fault belongs in its
  // outcome.
  virtual std::vector<Outcome> advance(std::span<const Request> round) = 0;
  // It will not be asked for again.
  virtual void abandon(const Trial& /*trial*/) {}
  // Changes only in advance().
  virtual bool is_out_of_time() const { return false; }
};

}  // namespace graft
