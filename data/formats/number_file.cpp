#include "data/formats/number_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/number_text.hpp"

namespace graft {
namespace {

constexpr int kMostHeadingLines = 100;
constexpr double kLargestExactInteger = 0x1p53;

// With a decimal comma, a plus sign, a typographic minus or invisible padding.
std::optional<double> parse_unusual(std::string_view cell) {
  std::string text(cell);
  std::ranges::replace(text, ',', '.');
  if (const std::optional<double> value = parsed<double>(text)) return value;
  const NumberReadings readings = read_number(trimmed(text));
  return readings.percent || text.find(' ') != std::string::npos ? std::nullopt : readings.point;
}

// A first row with a slip in it, such as "1, x", is no heading: it is to be refused.
bool is_heading(const std::vector<std::string_view>& cells) {
  const auto is_value = [](std::string_view cell) { return is_missing(cell) || parse_unusual(cell); };
  if (cells[0].starts_with('#') && !is_missing(cells[0])) return true;
  const auto filled = std::ssize(cells) - std::ranges::count(cells, "");
  const auto words = std::ssize(cells) - std::ranges::count_if(cells, is_value);
  const bool opens_as_number = cells[0].find_first_of("0123456789+-.") == 0;
  if (!opens_as_number) return 2 * words >= filled;
  return 2 * words > filled && (filled > 1 || cells[0].find(' ') != std::string_view::npos);
}

}  // namespace

std::optional<int64_t> plain_integer(std::string_view cell) { return parsed<int64_t>(cell); }

NumberFile::NumberFile(std::filesystem::path path, std::vector<std::string>& notes, NumberFileForm form)
    : path_(std::move(path)),
      notes_(notes),
      form_(form),
      lines_(naming_file(path_, [&] { return LineReader(path_); })) {}

void NumberFile::refuse(std::string_view cause) const {
  throw InputError(fmt::format("{}: {}", path_.string(), cause));
}

void NumberFile::refuse_line(std::string_view cause) const {
  refuse(fmt::format("line {} {}", line(), cause));
}

void NumberFile::choose_separator(std::string_view line) {
  separator_ = form_.separator.value_or(separator_of(line));
  const bool one_decimal = std::ranges::count(line, ',') == 1 && parse_unusual(line) && !line.ends_with(',');
  if (form_.decimal_commas && one_decimal) separator_ = Separator::semicolon;
  if (separator_ == Separator::tab && !form_.empty_cells_count) separator_ = Separator::blanks;
  splitter_ = CellSplitter(separator_);
}

bool NumberFile::next() {
  while (const auto line = naming_file(path_.native(), [&] { return lines_.next_text(); })) {
    if (line->find_first_not_of(" \t,;|\"") == std::string_view::npos) {
      ++(line->find_first_not_of(' ') == std::string_view::npos ? blank_lines_ : rows_of_empty_cells_);
      continue;
    }
    if (rows_ == 0) choose_separator(*line);
    splitter_.split(*line, cells_);
    if (rows_ == 0 && is_heading(cells_)) {
      if (heading_lines_++ == 0) first_heading_line_ = this->line();
      if (heading_lines_ > kMostHeadingLines) finish();
      heading_.append(heading_.empty() ? "" : " ").append(line->substr(0, 200));
      continue;
    }
    while (!form_.empty_cells_count && cells_.size() > 1 && cells_.back().empty()) cells_.pop_back();
    if (rows_++ == 0) first_width_ = width();
    return true;
  }
  finish();
  return false;
}

void NumberFile::finish() {
  if (rows_ == 0 && heading_lines_ > 1) {
    refuse(fmt::format("line {} and those below it hold text, not numbers: {}", first_heading_line_,
                       in_quotes(heading_)));
  }
  if (decimal_point_line_ > 0 && decimal_comma_line_ > 0) {
    refuse(
        fmt::format("line {} has a point in a number and line {} a comma; use one decimal mark, and no other",
                    decimal_point_line_, decimal_comma_line_));
  }
  const auto note = [&](const std::string& text) {
    notes_.push_back(path_.filename().string() + ": " + text);
  };
  if (heading_lines_ > (form_.has_header ? 1 : 0))
    note(fmt::format("passed over {} above the numbers: {}", counted(heading_lines_, "line"),
                     in_quotes(heading_)));
  const int64_t empty = blank_lines_ + rows_of_empty_cells_;
  if (empty > 0 && (!form_.empty_cells_count || separator_ == Separator::any))
    note("passed over " + counted(empty, "empty row"));
  if (decimal_comma_line_ > 0) note("a comma in a number is taken for a decimal mark");
}

bool NumberFile::next_of(int64_t rows, std::string_view noun) {
  if (!next()) {
    if (rows_ == rows) return false;
    refuse(
        fmt::format("it has {} for {}, and needs one for each", counted(rows_, "row"), counted(rows, noun)));
  }
  if (rows_ > rows) refuse_line(fmt::format("is a row too many for {}", counted(rows, noun)));
  require_width(first_width_);
  return true;
}

void NumberFile::require_width(size_t cells) const {
  if (width() != cells)
    refuse_line(fmt::format("has {}, but should have {}", counted(std::ssize(cells_), "cell"), cells));
}

double NumberFile::number(size_t column) {
  const std::string_view cell = cells_[column];
  std::optional<double> value = parsed<double>(cell);
  if (!value) {
    value = parse_unusual(cell);
    if (decimal_comma_line_ == 0 && cell.find(',') != std::string_view::npos) decimal_comma_line_ = line();
  }
  if (!value || !(std::abs(*value) <= std::numeric_limits<float>::max())) {
    refuse_line(fmt::format("has {} in column {}, where a finite number of at most 3.4e38 belongs",
                            cell.empty() ? "nothing" : in_quotes(cell), column + 1));
  }
  if (decimal_point_line_ == 0 && cell.find('.') != std::string_view::npos) decimal_point_line_ = line();
  return *value;
}

int64_t NumberFile::whole(size_t column) {
  if (const std::optional<int64_t> value = plain_integer(cells_[column])) return *value;
  const double value = number(column);
  if (value != std::floor(value) || std::abs(value) > kLargestExactInteger) {
    refuse_line(fmt::format("has {} in column {}, where a whole number belongs", in_quotes(cells_[column]),
                            column + 1));
  }
  return static_cast<int64_t>(value);
}

}  // namespace graft
