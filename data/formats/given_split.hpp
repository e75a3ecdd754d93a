#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/dataset.hpp"

namespace graft {

// A published split, gathered in any order.
class GivenSplit {
 public:
  static constexpr int kParts = 3;  // train, valid, test

  explicit GivenSplit(int64_t examples) : parts_(examples, kNoPart) {}

  // False if another part has the example.
  bool add(int part, int64_t example) {
    if (parts_[example] != kNoPart && parts_[example] != part) return false;
    repeats_ += parts_[example] == part;
    parts_[example] = static_cast<uint8_t>(part);
    return true;
  }

  // `rows` gives each of the dataset's examples its number in the split, where the two differ.
  Split finish(std::span<const int64_t> rows = {}) const;

 private:
  static constexpr uint8_t kNoPart = kParts;

  std::vector<uint8_t> parts_;
  int64_t repeats_ = 0;
};

}  // namespace graft
