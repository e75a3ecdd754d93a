#include "data/csv.hpp"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <new>
#include <utility>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/number_text.hpp"

namespace graft {
namespace {

void destroy(csv_parser* parser) {
  csv_free(parser);
  delete parser;
}

bool looks_like_formula(std::string_view cell) {
  cell.remove_prefix(std::min(cell.size(), cell.find_first_not_of(" \t\r\n")));
  return cell.size() > 1 && std::string_view("=+-@").find(cell[0]) != std::string_view::npos &&
         !read_number(cell).is_number();
}

}  // namespace

int Row::filled_cells() const { return static_cast<int>(std::ssize(cells) - std::ranges::count(cells, "")); }

CsvParser::CsvParser(char separator) : parser_(new csv_parser, destroy) {
  csv_init(parser_.get(), 0);
  csv_set_delim(parser_.get(), separator);
}

std::optional<Row> CsvParser::feed(const Line& line) {
  if (row_bytes_ == 0) {
    if (trimmed(line.text).empty()) return std::nullopt;
    row_.line = line.number;
  }
  row_bytes_ += line.text.size() + 1;
  if (row_bytes_ > kMaxRowBytes + 1) finish();

  const auto end_cell = [](void* text, size_t size, void* self) {
    const std::string_view cell(static_cast<const char*>(text), size);
    static_cast<CsvParser*>(self)->row_.cells.emplace_back(trimmed(cell));
  };
  const auto end_row = [](int, void* self) { static_cast<CsvParser*>(self)->row_ended_ = true; };
  for (const std::string_view text : {std::string_view(line.text), std::string_view("\n")}) {
    const size_t parsed = csv_parse(parser_.get(), text.data(), text.size(), end_cell, end_row, this);
    if (parsed != text.size()) throw std::bad_alloc();  // its only failure outside strict mode
  }
  if (!std::exchange(row_ended_, false)) return std::nullopt;
  row_bytes_ = 0;
  row_.last_line = line.number;
  return std::exchange(row_, {});
}

void CsvParser::finish() const {
  if (row_bytes_ == 0) return;
  throw InputError(fmt::format("line {} opens a quote that is not closed; close or remove it", row_.line));
}

std::string csv_line(std::span<const std::string> cells) {
  std::string line;
  for (const std::string& cell : cells) {
    const std::string text = looks_like_formula(cell) ? "'" + cell : cell;
    if (text.find_first_of(",\"\r\n") == std::string::npos) {
      line += text;
    } else {
      const size_t start = line.size(), size = csv_write(nullptr, 0, text.data(), text.size());
      line.resize(start + size);
      csv_write(&line[start], size, text.data(), text.size());
    }
    line += ',';
  }
  line.back() = '\n';
  return line;
}

}  // namespace graft
