#include "data/tables/table_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace graft {

TableRows::TableRows(const std::filesystem::path& path,
                     const std::function<TableShape(std::span<const Line>)>& find_shape, int64_t max_bytes)
    : lines_(path, max_bytes),
      first_lines_(read_first_lines(lines_)),
      shape_(find_shape(first_lines_)),
      parser_(shape_.separator),
      last_line_(shape_.data_line - 1) {
  std::erase_if(first_lines_, [&](const Line& line) { return line.number < shape_.data_line; });
}

TableRows::TableRows(const std::filesystem::path& path, const TableShape& known_shape)
    : TableRows(path, [&](std::span<const Line>) { return known_shape; }) {}

std::optional<Line> TableRows::next_line() {
  if (replayed_ == first_lines_.size()) return lines_.next();
  const int64_t number = shape_.data_line + lines_given_++;
  return first_lines_[replayed_].number == number ? std::move(first_lines_[replayed_++])
                                                  : Line{.number = number};
}

// A cell too many or too few may have shifted the others, so nothing in such a row is trusted.
TableRow TableRows::fit_to_header(Row row) const {
  const size_t width = shape_.header.size(), size = row.cells.size();
  const auto surplus = std::span(row.cells).subspan(std::min(width, size));
  const bool fits =
      size == width || (size == shape_.row_cells && std::ranges::all_of(surplus, &std::string::empty));
  std::string problem;
  if (!fits && row.filled_cells() > 0) {
    problem = fmt::format("the row has {}, but the table has {}", counted(std::ssize(row.cells), "cell"),
                          counted(std::ssize(shape_.header), "column"));
    for (const std::string& cell : surplus) row.cells[width - 1] += shape_.separator + cell;
  }
  row.cells.resize(width);
  return {std::move(row), std::move(problem), size < width};
}

std::optional<TableRow> TableRows::next() {
  while (const std::optional<Line> line = next_line()) {
    std::optional<Row> row = parser_.feed(*line);
    if (!row) continue;
    blank_lines_ += row->line - last_line_ - 1;
    last_line_ = row->last_line;
    if (row->last_line > row->line) spanning_.add(row->line);
    return fit_to_header(std::move(*row));
  }
  parser_.finish();
  return std::nullopt;
}

std::vector<std::string> TableRows::notes() const {
  std::vector<std::string> notes = shape_.notes;
  if (blank_lines_ > 0) notes.push_back("passed over " + counted(blank_lines_, "blank line"));
  if (!spanning_.empty())
    notes.push_back("a quoted cell runs on into the following lines in " + spanning_.rows());
  return notes;
}

}  // namespace graft
