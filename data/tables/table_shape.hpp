// What every table has, whatever it holds: a separator, perhaps a header, and a line where its rows start.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/csv.hpp"

namespace graft {

struct TableShape {
  char separator = ',';
  int64_t data_line = 1;            // rows start here
  std::vector<std::string> header;  // as the file has it, or made up where it has none
  std::vector<std::string> names;   // the same, but "column N" for a blank; valid UTF-8
  size_t row_cells = 0;             // differs from the header's where only one of them ends in separators
  std::vector<std::string> notes;

  // By exact name, or else by folded(). Throws InputError unless that finds just one.
  int column(std::string_view name) const;
  bool starts_with_index() const;  // as pandas and R write it
};

// Enough to tell a shape by. Blank lines are left out, so that any number of them may come first.
std::vector<Line> read_first_lines(LineReader& reader);

// The first lines as one separator would have them.
struct Reading {
  Reading(char separator, std::span<const Line> lines);

  char separator;
  std::vector<Row> rows;  // without the empty ones
  std::optional<size_t> header;
  size_t first_data = 0;

  void set_header(size_t index) {
    header = index;
    first_data = index + 1;
  }
  std::span<const Row> data() const { return std::span(rows).subspan(first_data); }
  size_t width() const;
};

// The reading under which most rows have the table's width. `find_header` may set that of each.
Reading best_reading(std::span<const Line> lines, bool spaces_need_header,
                     const std::function<void(Reading&)>& find_header);

// `guessed` has a note say which line is the header. Throws InputError for a name that is not UTF-8.
TableShape shape_of(const Reading& reading, bool guessed);

}  // namespace graft
