// A split that a table spells out in words, or in masks.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "data/csv.hpp"
#include "data/dataset.hpp"

namespace graft {

enum class Part { train, valid, test };
inline constexpr std::array kPartNames{"train", "valid", "test"};

void append(Split& split, Part part, int example);

// By its usual names, in any letter case.
std::optional<Part> part_named(std::string_view word);
std::optional<Part> part_of_mask(std::string_view column);  // such as train_mask

// The name of the part whose mask is true in this row, or nothing. Throws InputError if several are.
std::string_view masked_part(const Row& row, std::span<const int> masks, std::span<const std::string> names);

// Adds the split of a column with a cell for each example. Throws InputError for a word that names no part.
void add_column_split(const std::string& column, const Cells& cells, Dataset& dataset);

}  // namespace graft
