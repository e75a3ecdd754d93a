#include "data/tables/node_shape.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/number_text.hpp"

namespace graft {
namespace {

constexpr size_t kMostTitleRows = 20;
constexpr int kFewestNumberedNames = 3;

using Names = std::set<std::string>;

bool is_number(const std::string& cell) { return read_number(cell).is_number(); }

// How a row's cells compare with those below them.
struct RowTraits {
  int words = 0, numbers = 0;
  bool counts_from_zero = true;  // its numbers do, as where pandas has named the columns
  bool expected_name = false, word_above_numbers = false, word_recurs = false;
};

RowTraits traits_of(const Row& row, std::span<const Row> below, const Names& expected) {
  RowTraits traits;
  for (size_t column = 0; column < row.cells.size(); ++column) {
    const std::string& cell = row.cells[column];
    if (is_missing(cell)) continue;
    if (is_number(cell)) {
      traits.counts_from_zero &= cell == std::to_string(traits.numbers++);
      continue;
    }
    ++traits.words;
    traits.expected_name |= expected.contains(folded(cell));
    int numbers = 0, words = 0;
    for (const Row& other : below) {
      if (column >= other.cells.size() || is_missing(other.cells[column])) continue;
      ++(is_number(other.cells[column]) ? numbers : words);
      traits.word_recurs |= other.cells[column] == cell && other.cells[0] != row.cells[0];
    }
    traits.word_above_numbers |= numbers > 0 && words == 0;
  }
  return traits;
}

bool is_header(const Row& row, const RowTraits& traits) {
  if (traits.word_recurs) return traits.expected_name && traits.word_above_numbers;
  if (traits.expected_name) return true;
  const bool index = row.cells[0].empty() && row.filled_cells() + 1 == std::ssize(row.cells);
  if (traits.counts_from_zero && (index || traits.numbers >= kFewestNumberedNames + (traits.words == 0)))
    return true;
  if (traits.word_above_numbers) return traits.words >= traits.numbers;
  return traits.numbers == 0 && traits.words > 1;
}

// A title fills few cells. Of the rows that could be the header, one with a telling name wins, then one as
// wide as the data, then the first.
void find_header(Reading& reading, const Names& expected) {
  const size_t width = reading.width();
  std::optional<std::tuple<bool, bool>> best;
  std::optional<size_t> first_wide;
  for (size_t index = 0; index < std::min(reading.rows.size(), kMostTitleRows); ++index) {
    const Row& row = reading.rows[index];
    const size_t filled = row.filled_cells() + (row.cells[0].empty() ? 1 : 0);
    if (!first_wide && row.cells.size() == width && filled > 1) first_wide = index;
    if (2 * filled <= width) continue;
    const RowTraits traits = traits_of(row, std::span(reading.rows).subspan(index + 1), expected);
    if (!is_header(row, traits)) {
      if (row.cells.size() == width) break;
      continue;
    }
    const std::tuple score(traits.expected_name, row.cells.size() == width);
    if (best && score <= *best) continue;
    best = score;
    reading.set_header(index);
    if (traits.expected_name && row.cells.size() == width) break;
  }
  if (!reading.header) reading.first_data = first_wide.value_or(0);
}

}  // namespace

TableShape find_node_shape(std::span<const Line> first_lines, const std::vector<std::string>& expected) {
  Names names;
  for (const std::string& name : expected) names.insert(folded(name));
  const Reading reading = best_reading(first_lines, false, [&](Reading& one) { find_header(one, names); });
  if (reading.rows.empty()) throw InputError("the file holds no rows");
  const auto is_expected = [&](const std::string& cell) { return names.contains(folded(cell)); };
  return shape_of(reading,
                  reading.header && std::ranges::none_of(reading.rows[*reading.header].cells, is_expected));
}

}  // namespace graft
