// A categorical column's values, as a reader found them, to the codes that a model takes.
#pragma once

#include <string>
#include <vector>

#include "data/formats/raw_graphs.hpp"

namespace graft {

// Sorts the values, by size if all are numbers and else as text. Throws InputError if there are too many.
void sort_values(RawCategory& column);

// A value that `known` lacks takes the last of the `vocab` codes, and is named in a note.
// `rows` is "node" or "edge".
void recode_as(const Category& known, int vocab, std::string_view rows, RawCategory& column,
               std::vector<std::string>& notes);

// Whether each column's values are themselves codes, below its entry of `vocab`.
bool values_are_codes(const std::vector<RawCategory>& columns, const std::vector<int>& vocab);
void take_values_as_codes(RawCategory& column);

// [rows, columns], which empties the columns' own codes.
std::vector<int32_t> interleave_codes(std::vector<RawCategory>& columns);

}  // namespace graft
