// What the first pass over a node table learns of one column, in constant memory.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>

#include "data/tables/number_census.hpp"

namespace graft {

inline constexpr int kMostCategoryWords = 100;

// Welford's running mean and spread.
struct Moments {
  int64_t count = 0;
  double mean = 0, squared_deviations = 0;

  void add(double value);
};

class ColumnSummary {
 public:
  void add(std::string_view cell, int64_t line);

  int64_t filled() const { return filled_; }
  bool is_numeric() const { return census_.is_numeric(); }
  int distinct_words() const { return static_cast<int>(words_.size()); }  // up to kMostCategoryWords + 1
  bool has_repeated_words() const;  // few of them, and mostly no numbers
  bool names_a_part() const;        // of a split, in some cell

  // Of the cells that are numbers.
  NumberStyle style(char separator) const { return census_.style(separator); }
  const Moments& moments(const NumberStyle& style) const { return moments_[style.percent][style.comma]; }
  int64_t nonzeros() const { return nonzeros_; }
  bool is_whole() const { return whole_; }
  bool is_zero_or_one() const { return zero_or_one_; }
  bool counts_rows() const { return counts_rows_ && rows_ > 3; }  // 1, 2, 3...

 private:
  NumberCensus census_;
  std::set<std::string> words_;                    // by folded()
  std::array<std::array<Moments, 2>, 2> moments_;  // for each style that the column may turn out to have
  int64_t rows_ = 0, filled_ = 0, nonzeros_ = 0;
  double first_value_ = 0;
  bool whole_ = true, zero_or_one_ = true, counts_rows_ = true;
};

}  // namespace graft
