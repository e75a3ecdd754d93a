#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/cell_text.hpp"

namespace graft {

// The rows that a note is about, in constant memory: how many, and the lines that it will show.
class LineTally {
 public:
  void add(int64_t line) {
    if (++count_ <= kShownLines) first_lines_.push_back(line);
  }
  int64_t count() const { return count_; }
  bool empty() const { return count_ == 0; }
  std::string rows() const { return rows_at(first_lines_, count_); }

 private:
  int64_t count_ = 0;
  std::vector<int64_t> first_lines_;
};

}  // namespace graft
