// Processes that hold the same data and weights, and share out a step's probes.
#pragma once

#include <cstdint>
#include <span>

namespace graft {

class Ranks {
 public:
  virtual ~Ranks() = default;

  virtual int index() const = 0;
  virtual int count() const = 0;
  // All call it together. Each value is one rank's and +0 in the others, and all get its bits.
  virtual void merge(std::span<double> values) = 0;
};

// Work is dealt round, an item at a time. Without ranks it is all this process's.
inline bool is_own(const Ranks* ranks, int64_t item) {
  return !ranks || item % ranks->count() == ranks->index();
}

}  // namespace graft
