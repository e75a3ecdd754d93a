#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "data/cell_text.hpp"
#include "data/formats/numbered_labels.hpp"
#include "data/limits.hpp"

namespace graft {
namespace {

// The empty lines that came before a row, counted from the top of the file.
struct Gap {
  int64_t row = 0, blank_lines = 0, rows_of_empty_cells = 0;

  int64_t size(bool with_blank_lines) const {
    return rows_of_empty_cells + (with_blank_lines ? blank_lines : 0);
  }
};

// Moves each row down past the gaps before it, leaving missing labels there.
std::vector<double> spread(const std::vector<double>& values, int64_t columns, const std::vector<Gap>& gaps,
                           bool with_blank_lines, int64_t rows) {
  std::vector<double> result(rows * columns, NAN);
  auto gap = gaps.begin();
  for (int64_t row = 0; row * columns < std::ssize(values); ++row) {
    if (gap + 1 != gaps.end() && gap[1].row == row) ++gap;
    std::copy_n(values.begin() + row * columns, columns,
                result.begin() + (row + gap->size(with_blank_lines)) * columns);
  }
  return result;
}

}  // namespace

double read_label(NumberFile& file, size_t column) {
  const std::string_view cell = file.text(column);
  return !plain_integer(cell) && is_missing(cell) ? NAN : file.number(column);
}

NumberedLabels read_labels(const std::filesystem::path& path, int64_t rows, std::string_view noun,
                           bool decimal_commas, std::vector<std::string>& notes) {
  NumberFile file(path, notes, {.decimal_commas = decimal_commas, .empty_cells_count = true});
  NumberedLabels labels;
  std::vector<Gap> gaps(1);
  const auto gap_here = [&] { return Gap{file.rows() - 1, file.blank_lines(), file.rows_of_empty_cells()}; };
  size_t columns = 1;
  bool later_labels = false;
  while (file.next()) {
    if (file.rows() == 1) columns = file.width();
    if (file.rows() > rows) file.refuse_line(fmt::format("is a row too many for {}", counted(rows, noun)));
    if (rows * static_cast<int64_t>(columns) > kMaxLabels)
      file.refuse(fmt::format("{} rows of {} labels are past the limit of {}", rows, columns, kMaxLabels));
    file.require_width(columns);
    if (gap_here().size(true) > gaps.back().size(true)) gaps.push_back(gap_here());
    for (size_t column = 0; column < columns; ++column) {
      labels.values.push_back(read_label(file, column));
      later_labels = later_labels || (column > 0 && !file.text(column).empty());
    }
  }

  const int64_t missing = rows - file.rows(), passed_over = gap_here().size(true) - missing;
  if (missing > 0) {
    const bool with_blank_lines = gap_here().size(false) != missing;
    if (with_blank_lines && (passed_over < 0 || gaps.back().size(true) > missing)) {
      file.refuse(fmt::format("it has {} for {}, and needs one for each; write nan for a missing label",
                              counted(file.rows(), "row"), counted(rows, noun)));
    }
    labels.values = spread(labels.values, static_cast<int64_t>(columns), gaps, with_blank_lines, rows);
  }
  if (passed_over > 0)
    notes.push_back(path.filename().string() + ": passed over " + counted(passed_over, "empty row"));
  if (columns > 1 && !later_labels) {  // the rows only ended in a separator
    for (int64_t row = 0; row < rows; ++row) labels.values[row] = labels.values[row * columns];
    labels.values.resize(rows);
  } else if (columns > 1) {
    labels.names.clear();
    while (labels.names.size() < columns)
      labels.names.push_back(fmt::format("label_{}", labels.names.size() + 1));
  }
  return labels;
}

}  // namespace graft
