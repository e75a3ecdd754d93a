// A split that a file gives as columns of row numbers.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "data/input_error.hpp"
#include "data/number_text.hpp"
#include "data/tables/graph_tables.hpp"
#include "data/tables/split_column.hpp"
#include "data/tables/table_rows.hpp"

namespace graft {
namespace {

using Parts = std::vector<std::optional<Part>>;

// Also such as "train_idx".
std::optional<Part> part_of_column(std::string_view name) {
  const std::string words = folded(name);
  const size_t space = std::min(words.find(' '), words.size());
  constexpr std::array<std::string_view, 8> kEndings{"",     " idx",  " index", " indices",
                                                     " set", " rows", " ids",   " indexes"};
  if (std::ranges::count(kEndings, words.substr(space)) == 0) return std::nullopt;
  return part_named(words.substr(0, space));
}

// The header is the row that names most parts. Row widths tell nothing, since the columns end unevenly.
TableShape find_split_shape(std::span<const Line> lines) {
  std::optional<Reading> best;
  int64_t most = 0;
  for (const char separator : {',', ';', '\t', '|', ' '}) {
    Reading reading(separator, lines);
    for (size_t index = 0; index < reading.rows.size(); ++index) {
      const int64_t parts = std::ranges::count_if(reading.rows[index].cells, [](const std::string& cell) {
        return part_of_column(cell).has_value();
      });
      if (parts <= most) continue;
      most = parts;
      reading.set_header(index);
      best = reading;
    }
  }
  if (most < 2) {
    throw InputError(
        "no header names the parts; a split file has the columns train, valid and test, which hold row "
        "numbers");
  }
  return shape_of(*best, false);
}

Parts parts_of_columns(const TableShape& shape, std::vector<std::string>& notes) {
  Parts parts;
  std::vector<std::string> unused;
  for (const std::string& name : shape.names) {
    const std::optional<Part> part = part_of_column(name);
    if (part && std::ranges::count(parts, part) > 0) {
      throw InputError(
          fmt::format("two columns hold the {} part; keep one", kPartNames[static_cast<int>(*part)]));
    }
    if (!part) unused.push_back(name);
    parts.push_back(part);
  }
  if (!unused.empty()) notes.push_back("not read, since it names no part: " + listed(unused));
  return parts;
}

size_t row_number(const std::string& cell, int64_t line, size_t rows) {
  std::string text = cell;
  if (text.ends_with(",0")) text.resize(text.size() - 2);  // a float, with a decimal comma
  const std::optional<int64_t> number = whole_number(text);
  if (!number) throw InputError(fmt::format("line {}: {} is not a row number", line, in_quotes(cell)));
  if (*number < 0 || *number >= static_cast<int64_t>(rows)) {
    throw InputError(fmt::format("line {}: there is no row {}; the data's rows are numbered from 0 to {}",
                                 line, *number, rows - 1));
  }
  return *number;
}

Parts read_parts(const std::filesystem::path& path, size_t rows, std::vector<std::string>& notes) {
  TableRows table(path, find_split_shape);
  const Parts columns = parts_of_columns(table.shape(), notes);
  Parts parts(rows);
  LineTally repeats;
  while (const std::optional<TableRow> entry = table.next()) {
    const Row& row = entry->row;
    // Spaces do not show which of the columns has ended.
    if (!entry->problem.empty() && (!entry->padded || table.shape().separator == ' '))
      throw InputError(fmt::format("line {}: {}", row.line, entry->problem));
    for (size_t column = 0; column < columns.size(); ++column) {
      if (!columns[column] || is_missing(row.cells[column])) continue;
      const size_t number = row_number(row.cells[column], row.line, rows);
      if (parts[number] == columns[column]) {
        repeats.add(row.line);
      } else if (parts[number]) {
        throw InputError(fmt::format("line {}: row {} is in both {} and {}; keep it in one", row.line, number,
                                     kPartNames[static_cast<int>(*parts[number])],
                                     kPartNames[static_cast<int>(*columns[column])]));
      }
      parts[number] = columns[column];
    }
  }
  std::ranges::move(table.notes(), std::back_inserter(notes));
  if (!repeats.empty())
    notes.push_back("a number is repeated in its part, and used once, in " + repeats.rows());
  return parts;
}

Split split_of_rows(const Parts& parts, const Dataset& dataset, size_t skipped_rows,
                    std::vector<std::string>& notes) {
  Split split;
  int64_t lost = 0, left_out = 0;
  int example = 0;
  size_t skipped = 0;
  for (const std::optional<Part> part : parts) {
    if (skipped < skipped_rows &&
        (example == dataset.examples() || dataset.skipped[skipped].line < dataset.lines[example])) {
      ++skipped;
      lost += part.has_value();
      continue;
    }
    if (part) append(split, *part, example);
    left_out += !part;
    ++example;
  }
  if (lost > 0) notes.push_back("left out of the split, as skipped in the data: " + counted(lost, "row"));
  if (left_out > 0) notes.push_back("in no part of the split: " + counted(left_out, "row"));
  return split;
}

}  // namespace

void apply_split_file(const std::filesystem::path& path, Dataset& dataset) {
  const size_t skipped_rows = dataset.lines.empty() ? 0 : dataset.skipped.size();
  std::vector<std::string> notes;
  const Parts parts =
      naming_file(path, [&] { return read_parts(path, dataset.examples() + skipped_rows, notes); });
  dataset.given_splits = {split_of_rows(parts, dataset, skipped_rows, notes)};
  dataset.files.push_back(path);
  for (const std::string& note : notes) dataset.notes.push_back(path.filename().string() + ": " + note);
}

}  // namespace graft
