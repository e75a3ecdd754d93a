// How a column writes its numbers, which only all its cells together can tell.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "data/number_text.hpp"

namespace graft {

struct NumberStyle {
  bool comma = false;  // is the decimal mark, where a cell has two readings
  bool percent = false;
  std::string ambiguity;  // why the column cannot be read, if so
  std::vector<std::string> notes;

  std::optional<double> value_of(const NumberReadings& number) const {
    if (!number.is_number() || number.percent != percent) return std::nullopt;
    return number.value(comma);
  }
};

// Takes constant memory.
class NumberCensus {
 public:
  NumberReadings add(std::string_view cell, int64_t line);  // a cell that is not missing

  // Whether most cells, or most distinct ones, are numbers.
  bool is_numeric() const { return numbers_ > words_ || some_numbers_.size() > some_words_.size(); }
  NumberStyle style(char separator) const;

 private:
  int64_t numbers_ = 0, words_ = 0, percentages_ = 0;
  std::set<std::string, std::less<>> some_numbers_, some_words_;
  bool only_point_ = false, only_comma_ = false;  // some cell has just that reading
  std::string first_ambiguous_;
  int64_t first_ambiguous_line_ = 0;
};

}  // namespace graft
