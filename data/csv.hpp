// Lines to rows of cells, through libcsv, and cells back to a line.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/line_reader.hpp"

struct csv_parser;

namespace graft {

struct Row {
  int64_t line = 0, last_line = 0;  // they differ where a quoted cell holds a line break
  std::vector<std::string> cells;   // unquoted and trimmed

  int filled_cells() const;
};

class CsvParser {
 public:
  explicit CsvParser(char separator);

  // The row that this line ends, if any: a blank line makes none. Throws InputError past kMaxRowBytes.
  std::optional<Row> feed(const Line& line);

  // At the end of the file. Throws InputError if a quote is still open.
  void finish() const;

 private:
  std::unique_ptr<csv_parser, void (*)(csv_parser*)> parser_;
  Row row_;
  size_t row_bytes_ = 0;
  bool row_ended_ = false;
};

// Comma-separated, with its line feed. A cell that a spreadsheet would run as a formula gets a leading '.
std::string csv_line(std::span<const std::string> cells);

}  // namespace graft
