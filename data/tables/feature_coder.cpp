#include "data/tables/feature_coder.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "data/input_error.hpp"

namespace graft {
namespace {

// Centring would fill such a matrix.
bool is_wide_and_sparse(const std::vector<int>& columns, std::span<const ColumnSummary> summaries,
                        int64_t rows) {
  int64_t nonzeros = 0;
  for (const int column : columns) nonzeros += summaries[column].nonzeros();
  const int64_t width = std::ssize(columns);
  return width >= kFewestSparseColumns && (width > kMaxDenseColumns ? 2 : 8) * nonzeros <= rows * width;
}

}  // namespace

void FeatureCoder::Gaps::add(int64_t line, const std::string& cell, const std::string& column) {
  if (cells++ == 0) first = fmt::format("{} in column {}", in_quotes(cell), in_quotes(column));
  if (std::exchange(last_line, line) != line) rows.add(line);
}

FeatureCoder::FeatureCoder(const TableShape& shape, const NodeColumns& columns,
                           std::span<const ColumnSummary> summaries, int64_t rows,
                           const std::optional<TrainedFeatures>& trained)
    : columns_(columns), codes_(columns.categories.size()), row_(columns.reals.size()) {
  raw_.reals = RealRows(std::ssize(row_));
  int64_t noted_columns = 0;
  constexpr int kMostNotedColumns = 5;
  for (const int column : columns.reals) {
    const auto about = [&](const std::string& what) {
      return fmt::format("column {}: {}", in_quotes(shape.names[column]), what);
    };
    const NumberStyle& style = styles_.emplace_back(summaries[column].style(shape.separator));
    if (!style.ambiguity.empty()) throw InputError(about(style.ambiguity));
    if (!style.notes.empty() && ++noted_columns <= kMostNotedColumns)
      for (const std::string& note : style.notes) notes_.push_back(about(note));
    raw_.real_columns.push_back({.name = shape.names[column]});
  }
  if (noted_columns > kMostNotedColumns)
    notes_.push_back("and likewise for " + counted(noted_columns - kMostNotedColumns, "more column"));
  for (const int column : columns.categories) raw_.node_categories.push_back({{.name = shape.names[column]}});
  if (trained) {
    raw_.real_columns = trained->space.real_columns;
  } else if (!is_wide_and_sparse(columns.reals, summaries, rows)) {
    standardise(summaries, rows);
  }
}

// A cell without a value becomes 0, so a column of 0 and 1 is centred only if it has such cells.
void FeatureCoder::standardise(std::span<const ColumnSummary> summaries, int64_t rows) {
  int64_t standardised = 0;
  for (size_t feature = 0; feature < styles_.size(); ++feature) {
    const ColumnSummary& summary = summaries[columns_.reals[feature]];
    const Moments& moments = summary.moments(styles_[feature]);
    RealColumn& real = raw_.real_columns[feature];
    if (!summary.is_zero_or_one() || moments.count < rows) real.mean = moments.mean;
    if (summary.is_zero_or_one()) continue;
    const double deviation = std::sqrt(moments.squared_deviations / static_cast<double>(moments.count));
    if (deviation > 0) real.scale = deviation;
    ++standardised;
  }
  if (standardised > 0)
    notes_.push_back("standardised to mean 0 and deviation 1: " + counted(standardised, "numeric feature"));
}

float FeatureCoder::real_value(size_t feature, const Row& row) {
  const std::string& cell = row.cells[columns_.reals[feature]];
  const RealColumn& real = raw_.real_columns[feature];
  if (is_missing(cell)) {
    missing_.add(row.line, cell, real.name);
    return 0;
  }
  const double value = (styles_[feature].value_of(read_number(cell)).value_or(NAN) - real.mean) / real.scale;
  if (std::abs(value) <= std::numeric_limits<float>::max()) return static_cast<float>(value);
  unusable_.add(row.line, cell, real.name);
  return 0;
}

void FeatureCoder::add(const Row& row) {
  for (size_t feature = 0; feature < row_.size(); ++feature) row_[feature] = real_value(feature, row);
  raw_.reals.add(row_);
  for (size_t feature = 0; feature < codes_.size(); ++feature) {
    const std::string& cell = row.cells[columns_.categories[feature]];
    auto& [category, codes] = raw_.node_categories[feature];
    const auto [entry, added] = codes_[feature].try_emplace(is_missing(cell) ? "" : folded(cell),
                                                            static_cast<int32_t>(category.values.size()));
    codes.push_back(entry->second);
    if (!added) continue;
    if (!is_utf8(cell)) {
      throw InputError(
          fmt::format("line {}: {} is not UTF-8; save the file as CSV in UTF-8", row.line, in_quotes(cell)));
    }
    if (entry->first.empty())
      notes_.push_back(
          fmt::format("column {}: missing cells are a category of their own", in_quotes(category.name)));
    category.values.push_back(entry->first);
  }
}

RawGraphs FeatureCoder::finish(std::vector<std::string>& notes) && {
  notes.insert(notes.end(), notes_.begin(), notes_.end());
  const auto note = [&](const Gaps& gaps, std::string_view noun) {
    if (gaps.cells == 0) return;
    notes.push_back(
        fmt::format("the column's mean, or 0 if it is not centred, stands in for {}, such as {}, in {}",
                    counted(gaps.cells, noun), gaps.first, gaps.rows.rows()));
  };
  note(missing_, "missing cell");
  note(unusable_, "unusable number");
  return std::move(raw_);
}

}  // namespace graft
