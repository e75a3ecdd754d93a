#include "data/tables/split_column.hpp"

#include <fmt/core.h>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/line_tally.hpp"
#include "data/number_text.hpp"

namespace graft {

void append(Split& split, Part part, int example) {
  (part == Part::train ? split.train : part == Part::valid ? split.valid : split.test).push_back(example);
}

std::optional<Part> part_named(std::string_view word) {
  const std::string name = folded(word);
  if (name == "train" || name == "training") return Part::train;
  if (name == "valid" || name == "val" || name == "validation" || name == "dev") return Part::valid;
  return name == "test" || name == "testing" ? std::optional(Part::test) : std::nullopt;
}

std::optional<Part> part_of_mask(std::string_view column) {
  constexpr std::string_view kEnding = " mask";
  const std::string name = folded(column);
  return name.ends_with(kEnding) ? part_named(name.substr(0, name.size() - kEnding.size())) : std::nullopt;
}

std::string_view masked_part(const Row& row, std::span<const int> masks, std::span<const std::string> names) {
  std::string_view part;
  for (const int column : masks) {
    const std::string cell = folded(row.cells[column]);
    if (is_missing(cell) || cell == "false" || whole_number(cell) == 0) continue;
    if (cell != "true" && whole_number(cell) != 1) {
      throw InputError(fmt::format("line {}: {} in column {} is neither true nor false", row.line,
                                   in_quotes(row.cells[column]), in_quotes(names[column])));
    }
    if (!part.empty()) throw InputError(fmt::format("line {} is in two masks; keep it in one", row.line));
    part = kPartNames[static_cast<int>(*part_of_mask(names[column]))];
  }
  return part;
}

void add_column_split(const std::string& column, const Cells& cells, Dataset& dataset) {
  Split split;
  LineTally left_out;
  for (int example = 0; example < static_cast<int>(cells.size()); ++example) {
    if (is_missing(cells[example])) {
      left_out.add(dataset.lines[example]);
    } else if (const std::optional<Part> part = part_named(cells[example])) {
      append(split, *part, example);
    } else {
      throw InputError(
          fmt::format("line {}: {} in column {} names no part; write train, valid, test or nothing",
                      dataset.lines[example], in_quotes(cells[example]), in_quotes(column)));
    }
  }
  if (!left_out.empty()) {
    dataset.notes.push_back(fmt::format("column {} is empty in {}, left out of every part of the split",
                                        in_quotes(column), left_out.rows()));
  }
  dataset.given_splits.push_back(std::move(split));
}

}  // namespace graft
