#include "data/tables/table_shape.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"

namespace graft {
namespace {

constexpr size_t kShapeLines = 100;

size_t commonest_width(std::span<const Row> rows) {
  std::map<size_t, int> counts;
  for (const Row& row : rows) ++counts[row.cells.size()];
  if (counts.empty()) return 0;
  return std::ranges::max_element(counts, {}, [](auto entry) { return entry.second; })->first;
}

// The number of rows that have the table's width; 0 unless the separator divides most of them.
int64_t fit_of(const Reading& reading) {
  const size_t width = reading.width();
  const auto divided =
      std::ranges::count_if(reading.data(), [](const Row& row) { return row.cells.size() > 1; });
  if (width < 2 || 2 * divided < std::ssize(reading.data())) return 0;
  return std::ranges::count(reading.rows, width, [](const Row& row) { return row.cells.size(); });
}

void name_columns(const Reading& reading, TableShape& shape) {
  shape.header =
      reading.header ? reading.rows[*reading.header].cells : std::vector<std::string>(reading.width());
  for (const std::string& name : shape.header) {
    if (!is_utf8(name)) {
      throw InputError(
          fmt::format("the column name {} is not UTF-8; save the file as CSV in UTF-8", in_quotes(name)));
    }
    shape.names.push_back(name.empty() ? fmt::format("column {}", shape.names.size() + 1) : name);
  }
  if (!reading.header) shape.header = shape.names;
}

// Some programs end every row but the header with a separator, and some only the header.
size_t cells_per_row(const Reading& reading, const std::vector<std::string>& header) {
  const size_t usual = commonest_width(reading.data());
  if (usual >= header.size()) return usual;
  return std::ranges::all_of(std::span(header).subspan(usual), &std::string::empty) ? usual : header.size();
}

}  // namespace

int TableShape::column(std::string_view name) const {
  const bool exact = std::ranges::count(names, name) > 0;
  const auto matches = [&](const std::string& other) {
    return exact ? other == name : folded(other) == folded(name);
  };
  const auto count = std::ranges::count_if(names, matches);
  if (count == 0)
    throw InputError(fmt::format("no column {}; the columns are {}", in_quotes(name), listed(names)));
  if (count > 1)
    throw InputError(fmt::format("{} columns are named {}; rename all but one", count, in_quotes(name)));
  return static_cast<int>(std::ranges::find_if(names, matches) - names.begin());
}

bool TableShape::starts_with_index() const { return header[0].empty() || folded(header[0]) == "unnamed: 0"; }

std::vector<Line> read_first_lines(LineReader& reader) {
  std::vector<Line> lines;
  for (size_t bytes = 0; lines.size() < kShapeLines && bytes < kMaxRowBytes;) {
    std::optional<Line> line = reader.next();
    if (!line) break;
    if (trimmed(line->text).empty()) continue;
    bytes += line->text.size();
    lines.push_back(std::move(*line));
  }
  return lines;
}

Reading::Reading(char separator, std::span<const Line> lines) : separator(separator) {
  CsvParser parser(separator);
  for (const Line& line : lines) {
    if (auto row = parser.feed(line); row && row->filled_cells() > 0) rows.push_back(std::move(*row));
  }
}

size_t Reading::width() const { return header ? rows[*header].cells.size() : commonest_width(data()); }

// Commas also occur in numbers and names, and so lose a tie. Bars and spaces occur within cells, and so come
// last.
Reading best_reading(std::span<const Line> lines, bool spaces_need_header,
                     const std::function<void(Reading&)>& find_header) {
  Reading best(',', lines);
  find_header(best);
  for (const char separator : {';', '\t', '|', ' '}) {
    const bool last_resort = separator == '|' || separator == ' ';
    if (last_resort && fit_of(best) > 0) break;
    Reading other(separator, lines);
    find_header(other);
    if (last_resort && spaces_need_header && !other.header) continue;
    if (fit_of(other) >= std::max<int64_t>(fit_of(best), 1)) best = std::move(other);
  }
  return best;
}

TableShape shape_of(const Reading& reading, bool guessed) {
  TableShape shape{.separator = reading.separator};
  const Row& top = reading.rows[reading.header.value_or(reading.first_data)];
  shape.data_line = reading.header ? top.last_line + 1 : top.line;
  if (!reading.header) shape.notes.emplace_back("there is no header, so columns are named by their position");
  if (&top != reading.rows.data()) {
    shape.notes.push_back(fmt::format("the {} is on line {}; what is above it is not read",
                                      reading.header ? "header" : "first row", top.line));
  } else if (reading.header && guessed) {
    shape.notes.push_back(fmt::format("line {} is taken for the header", top.line));
  }
  name_columns(reading, shape);
  shape.row_cells = cells_per_row(reading, shape.header);
  return shape;
}

}  // namespace graft
