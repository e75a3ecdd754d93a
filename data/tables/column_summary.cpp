#include "data/tables/column_summary.hpp"

#include <algorithm>
#include <cmath>

#include "data/cell_text.hpp"
#include "data/tables/split_column.hpp"

namespace graft {

void Moments::add(double value) {
  const double deviation = value - mean;
  mean += deviation / static_cast<double>(++count);
  squared_deviations += deviation * (value - mean);
}

void ColumnSummary::add(std::string_view cell, int64_t line) {
  const int64_t row = rows_++;
  if (is_missing(cell)) {
    counts_rows_ = false;
    return;
  }
  ++filled_;
  const NumberReadings number = census_.add(cell, line);
  if (!number.is_number()) {
    counts_rows_ = false;
    if (words_.size() <= kMostCategoryWords) words_.insert(folded(cell));
    return;
  }
  for (const bool comma : {false, true}) moments_[number.percent][comma].add(number.value(comma));
  const double value = number.value(false);
  if (row == 0) first_value_ = value == 1 ? 1 : 0;
  nonzeros_ += value != 0;
  whole_ &= value == std::floor(value);
  zero_or_one_ &= value == 0 || value == 1;
  counts_rows_ &= value == first_value_ + static_cast<double>(row);
}

bool ColumnSummary::has_repeated_words() const {
  return !is_numeric() && filled_ > 0 && distinct_words() <= kMostCategoryWords &&
         2 * distinct_words() <= filled_;
}

bool ColumnSummary::names_a_part() const {
  return std::ranges::any_of(words_, [](const std::string& word) { return part_named(word).has_value(); });
}

}  // namespace graft
