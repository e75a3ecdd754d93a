// A split that a table spells out in words.
#pragma once

#include <optional>
#include <string>

#include "data/dataset.hpp"

namespace graft {

enum class Part { train, valid, test };

// By its usual names, in any letter case.
std::optional<Part> part_named(std::string_view word);

// Adds the split of a column with a cell for each example. Throws InputError for a word that names no part.
void add_column_split(const std::string& column, const Cells& cells, Dataset& dataset);

}  // namespace graft
