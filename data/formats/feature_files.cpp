#include "data/formats/feature_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "data/input_error.hpp"
#include "data/limits.hpp"

namespace graft {
namespace {

// Columns of whole numbers, each coded in order of appearance.
class WholeColumns {
 public:
  void add_row(NumberFile& file) {
    if (file.width() > kMaxCategoryColumns) {
      file.refuse_line(
          fmt::format("has {} categorical features, and the limit is {}", file.width(), kMaxCategoryColumns));
    }
    columns_.resize(file.width());
    for (size_t at = 0; at < columns_.size(); ++at) {
      Column& column = columns_[at];
      const auto [entry, is_new] = column.places.try_emplace(file.whole(at), column.values.size());
      if (is_new) column.values.push_back(entry->first);
      if (is_new && std::ssize(column.values) > kMaxCategoryValues) {
        file.refuse_line(fmt::format(
            "takes column {} past the limit of {} categories; if it holds amounts, give them a decimal point",
            at + 1, kMaxCategoryValues));
      }
      column.codes.push_back(entry->second);
    }
  }

  bool is_full() const {
    return std::ranges::any_of(
        columns_, [](const Column& column) { return std::ssize(column.values) == kMaxCategoryValues; });
  }

  std::vector<RawCategory> into_categories(std::string_view noun) && {
    std::vector<RawCategory> categories;
    for (Column& column : columns_) {
      Category category{.name = fmt::format("{} label", noun)};
      if (columns_.size() > 1) category.name += fmt::format(" {}", categories.size() + 1);
      for (const int64_t value : column.values) category.values.push_back(std::to_string(value));
      categories.push_back({std::move(category), std::move(column.codes)});
    }
    return categories;
  }

  void move_into(RealRows& reals) && {
    const std::vector<Column> columns = std::move(columns_);
    std::vector<float> row(columns.size());
    for (size_t index = 0; !columns.empty() && index < columns[0].codes.size(); ++index) {
      for (size_t at = 0; at < row.size(); ++at)
        row[at] = static_cast<float>(columns[at].values[columns[at].codes[index]]);
      reals.add(row);
    }
  }

 private:
  struct Column {
    std::unordered_map<int64_t, int32_t> places;
    std::vector<int64_t> values;
    std::vector<int32_t> codes;
  };
  std::vector<Column> columns_;
};

bool row_is_integers(const NumberFile& file) {
  for (size_t column = 0; column < file.width(); ++column) {
    if (!plain_integer(file.text(column))) return false;
  }
  return true;
}

// From the file's present row to its end. Returns whether all those numbers were whole.
bool add_real_rows(NumberFile& file, int64_t rows, std::string_view noun, RealRows& reals) {
  if (reals.columns() < kFewestSparseColumns && rows * reals.columns() > kMaxFeatureValues) {
    file.refuse(fmt::format("{} rows of {} features are past the limit of {} values", rows, reals.columns(),
                            kMaxFeatureValues));
  }
  std::vector<float> row(file.width());
  bool all_whole = true;
  do {
    for (size_t column = 0; column < row.size(); ++column)
      row[column] = static_cast<float>(file.number(column));
    all_whole = all_whole && std::ranges::all_of(row, [](float value) { return value == std::floor(value); });
    try {
      reals.add(row);
    } catch (const InputError& error) {
      file.refuse(error.what());
    }
  } while (file.next_of(rows, noun));
  return all_whole;
}

}  // namespace

std::vector<RawCategory> read_categories(NumberFile& file, int64_t rows, std::string_view noun) {
  WholeColumns columns;
  while (file.next_of(rows, noun)) columns.add_row(file);
  return std::move(columns).into_categories(noun);
}

std::optional<std::vector<RawCategory>> read_if_categories(NumberFile& file, int64_t rows,
                                                           std::string_view noun) {
  WholeColumns columns;
  while (file.next_of(rows, noun)) {
    if (file.width() > kMaxCategoryColumns || columns.is_full()) return std::nullopt;
    for (size_t column = 0; column < file.width(); ++column) {
      if (!plain_integer(file.text(column)) && std::fmod(file.number(column), 1) != 0) return std::nullopt;
    }
    columns.add_row(file);
  }
  return std::move(columns).into_categories(noun);
}

RealRows read_reals(NumberFile& file, int64_t rows, std::string_view noun) {
  if (!file.next_of(rows, noun)) return RealRows();
  RealRows reals(static_cast<int64_t>(file.width()));
  add_real_rows(file, rows, noun, reals);
  return reals;
}

CategoriesOrReals read_as_written(NumberFile& file, int64_t rows, std::string_view noun) {
  WholeColumns columns;
  while (file.next_of(rows, noun)) {
    if (file.width() > kMaxCategoryColumns || !row_is_integers(file)) {
      CategoriesOrReals features{.reals = RealRows(static_cast<int64_t>(file.width()))};
      std::move(columns).move_into(features.reals);
      features.all_whole = add_real_rows(file, rows, noun, features.reals);
      return features;
    }
    columns.add_row(file);
  }
  return {.categories = std::move(columns).into_categories(noun), .reals = RealRows()};
}

}  // namespace graft
