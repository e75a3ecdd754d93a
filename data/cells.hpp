#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace graft {

// A column's cells, packed: a table may have millions.
class Cells {
 public:
  void add(std::string_view cell) {
    text_ += cell;
    starts_.push_back(text_.size());
  }
  size_t size() const { return starts_.size() - 1; }
  std::string_view operator[](size_t row) const {
    return std::string_view(text_).substr(starts_[row], starts_[row + 1] - starts_[row]);
  }

 private:
  std::string text_;
  std::vector<size_t> starts_{0};
};

}  // namespace graft
