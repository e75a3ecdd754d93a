// Streams the rows of a table in constant memory, and reads it just once, so that a pipe will do.
#pragma once

#include <filesystem>
#include <functional>

#include "data/line_tally.hpp"
#include "data/tables/table_shape.hpp"

namespace graft {

struct TableRow {
  Row row;              // with as many cells as the header; a longer row's surplus is joined into its last
  std::string problem;  // if it does not fit the header
  bool padded = false;  // it had too few cells
};

// Its InputErrors leave naming the file to the caller.
class TableRows {
 public:
  TableRows(const std::filesystem::path& path,
            const std::function<TableShape(std::span<const Line> first_lines)>& find_shape,
            int64_t max_bytes = kMaxTextBytes);
  TableRows(const std::filesystem::path& path, const TableShape& known_shape);

  const TableShape& shape() const { return shape_; }
  std::optional<TableRow> next();          // a blank line is no row
  std::vector<std::string> notes() const;  // the shape's, and those on all that was read so far

 private:
  std::optional<Line> next_line();
  TableRow fit_to_header(Row row) const;

  LineReader lines_;
  std::vector<Line> first_lines_;
  size_t replayed_ = 0;
  int64_t lines_given_ = 0;  // while replaying, with the blank ones put back
  TableShape shape_;
  CsvParser parser_;

  int64_t blank_lines_ = 0, last_line_ = 0;
  LineTally spanning_;
};

}  // namespace graft
