#include "data/tables/number_census.hpp"

#include <fmt/core.h>

#include "data/cell_text.hpp"

namespace graft {
namespace {

constexpr size_t kMostDistinct = 100;

}  // namespace

NumberReadings NumberCensus::add(std::string_view cell, int64_t line) {
  const NumberReadings number = read_number(cell);
  ++(number.is_number() ? numbers_ : words_);
  auto& seen = number.is_number() ? some_numbers_ : some_words_;
  if (seen.size() < kMostDistinct && !seen.contains(cell)) seen.emplace(cell);
  percentages_ += number.is_number() && number.percent;
  only_point_ |= number.point && !number.comma;
  only_comma_ |= number.comma && !number.point;
  if (number.is_ambiguous() && first_ambiguous_.empty()) {
    first_ambiguous_ = cell;
    first_ambiguous_line_ = line;
  }
  return number;
}

// The other cells say how to read one such as "1,234". Failing that, a point is a decimal mark, and so is a
// comma between semicolons, which is why such files have them.
NumberStyle NumberCensus::style(char separator) const {
  NumberStyle style{.comma = only_comma_, .percent = 2 * percentages_ > numbers_};
  if (!first_ambiguous_.empty() && only_comma_ == only_point_) {
    const std::string where =
        fmt::format("{} on line {}", in_quotes(first_ambiguous_), first_ambiguous_line_);
    const bool mixed = only_comma_;
    style.comma = first_ambiguous_.find(',') != std::string::npos;
    if (mixed || (style.comma && separator != ';')) {
      style.ambiguity =
          where + " could have decimals or thousands; write all numbers with a decimal point only";
    } else if (separator == ';') {
      style.notes.push_back(where + " and its like are read as decimals, not thousands");
    }
  }
  if (style.percent) style.notes.emplace_back("percentages are read without their sign, so 50% is 50");
  return style;
}

}  // namespace graft
