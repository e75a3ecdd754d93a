// A text file of numbers, row by row, as a program wrote it or a spreadsheet saved it again.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/formats/cell_splitter.hpp"
#include "data/line_reader.hpp"

namespace graft {

struct NumberFileForm {
  std::optional<Separator> separator;  // otherwise that of the first row
  bool has_header = false;             // by custom, so that one line above the numbers needs no note
  bool decimal_commas = false;         // is "0,5" one cell? Only the dataset's other files can tell
  bool empty_cells_count = false;      // otherwise those that end a row are dropped, and empty rows noted
};

// Titles, headers and empty rows are passed over. Every InputError names the file, and the line if it can.
class NumberFile {
 public:
  NumberFile(std::filesystem::path path, std::vector<std::string>& notes, NumberFileForm form = {});

  // Moves to the next row. After the last, it notes what was passed over or assumed.
  bool next();
  // The same, for a file that needs a row for each of `rows` things, named by `noun`, all of one width.
  bool next_of(int64_t rows, std::string_view noun);
  void require_width(size_t cells) const;

  size_t width() const { return cells_.size(); }
  std::string_view text(size_t column) const { return cells_[column]; }
  double number(size_t column);  // finite as a float
  int64_t whole(size_t column);  // 1.0 will do

  int64_t line() const { return lines_.line_number(); }
  int64_t rows() const { return rows_; }
  int64_t blank_lines() const { return blank_lines_; }
  int64_t rows_of_empty_cells() const { return rows_of_empty_cells_; }
  const std::string& heading() const { return heading_; }  // the lines above the first row
  bool uses_semicolons() const { return separator_ == Separator::semicolon; }

  [[noreturn]] void refuse_line(std::string_view cause) const;
  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  void choose_separator(std::string_view line);
  void finish();

  std::filesystem::path path_;
  std::vector<std::string>& notes_;
  NumberFileForm form_;
  LineReader lines_;
  Separator separator_ = Separator::comma;
  CellSplitter splitter_{Separator::comma};
  std::vector<std::string_view> cells_;
  std::string heading_;
  size_t first_width_ = 0;
  int64_t rows_ = 0, blank_lines_ = 0, rows_of_empty_cells_ = 0, heading_lines_ = 0;
  int64_t first_heading_line_ = 0, decimal_point_line_ = 0, decimal_comma_line_ = 0;
};

// A cell that is digits alone, or with a minus sign.
std::optional<int64_t> plain_integer(std::string_view cell);

}  // namespace graft
