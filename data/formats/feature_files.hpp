// Files with a row of features for each node or edge.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "data/formats/number_file.hpp"
#include "data/formats/raw_graphs.hpp"

namespace graft {

inline constexpr size_t kMaxCategoryColumns = 64;

// In all of these, the file needs `rows` rows, and `noun` is "node" or "edge".

std::vector<RawCategory> read_categories(NumberFile& file, int64_t rows, std::string_view noun);
// Nothing, as soon as a row has a fraction or is too wide.
std::optional<std::vector<RawCategory>> read_if_categories(NumberFile& file, int64_t rows,
                                                           std::string_view noun);
RealRows read_reals(NumberFile& file, int64_t rows, std::string_view noun);

// Categories, if there are at most 64 columns and every number is written as an integer; otherwise reals.
struct CategoriesOrReals {
  std::vector<RawCategory> categories;
  RealRows reals;
  bool all_whole = true;  // however they are written
};
CategoriesOrReals read_as_written(NumberFile& file, int64_t rows, std::string_view noun);

}  // namespace graft
