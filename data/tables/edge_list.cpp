#include "data/tables/edge_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ranges>
#include <utility>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/line_reader.hpp"

namespace graft {
namespace {

constexpr std::array kSourceNames{"source", "src", "from"}, kTargetNames{"target", "dst", "to"};
constexpr double kLargestExact = 0x1p53;

using Ends = std::pair<int64_t, int64_t>;
using Words = std::vector<std::string_view>;

// Blanks run together, but each comma or semicolon ends a cell. Empty cells at the end are left off.
void split(std::string_view rest, Words& cells, bool spaces_separate = true) {
  const std::string_view separators = spaces_separate ? " \t\",;" : "\t\",;";
  const auto skip_blanks = [&] {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\""), rest.size()));
  };
  cells.clear();
  for (skip_blanks(); !rest.empty(); skip_blanks()) {
    rest.remove_prefix(cells.emplace_back(rest.substr(0, rest.find_first_of(separators))).size());
    skip_blanks();
    if (rest.starts_with(',') || rest.starts_with(';')) rest.remove_prefix(1);
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

template <typename T>
std::optional<T> number_in(std::string_view cell) {
  T number = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), number);
  return error == std::errc() && end == cell.data() + cell.size() ? std::optional(number) : std::nullopt;
}

// NumPy writes whole numbers as floats.
std::optional<int64_t> node_number(const Words& cells, size_t column) {
  if (column >= cells.size()) return std::nullopt;
  if (const auto whole = number_in<int64_t>(cells[column])) return whole;
  const double real = number_in<double>(cells[column]).value_or(NAN);
  return real == std::floor(real) && std::abs(real) < kLargestExact ? std::optional<int64_t>(real)
                                                                    : std::nullopt;
}

bool is_heading(const Words& cells) {
  const auto is_text = [](std::string_view cell) { return !cell.empty() && !number_in<double>(cell); };
  return cells.size() == 1 || std::ranges::any_of(cells | std::views::take(2), is_text) || cells[0].empty();
}

struct Columns {
  size_t source = 0, target = 1;
  size_t named = 0;  // how many the heading has, if it names these two
};

// An unnamed first column is an index, as pandas writes. Beside another separator, a space is part of a name.
Columns columns_under(std::string_view heading) {
  Words cells;
  split(heading, cells, heading.find_first_of("\t,;") == std::string_view::npos);
  if (heading.starts_with('\t')) cells.insert(cells.begin(), "");
  const auto place_of = [&](const auto& names) -> size_t {
    return std::ranges::find_first_of(cells, names, {}, folded) - cells.begin();
  };
  const Columns named{place_of(kSourceNames), place_of(kTargetNames), cells.size()};
  if (std::max(named.source, named.target) < cells.size()) return named;
  return cells[0].empty() && cells.size() > 2 ? Columns{1, 2} : Columns{};
}

// The lower end first.
std::vector<Ends> read_ends(const std::filesystem::path& path, int most_edges,
                            std::vector<std::string>& notes) {
  std::vector<Ends> edges;
  int64_t text_lines = 0, longer_lines = 0;
  bool awaits_matrix_size = false;
  Columns columns;
  Words cells;
  for (LineReader reader(path); const std::optional<Line> line = reader.next();) {
    split(line->text, cells);
    if (cells.empty()) continue;
    if (cells[0].starts_with('#') || cells[0].starts_with('%') || std::exchange(awaits_matrix_size, false)) {
      awaits_matrix_size |= folded(cells[0]) == "%%matrixmarket";
      ++text_lines;
      continue;
    }
    if (edges.empty() && std::max(columns.source, columns.target) >= cells.size()) columns = {};  // a title
    const auto source = node_number(cells, columns.source), target = node_number(cells, columns.target);
    if (source && target) {
      if (std::ssize(edges) == most_edges) throw InputError(fmt::format("it has over {} edges", most_edges));
      if (edges.empty() && columns.named > 0 && cells.size() > columns.named) {
        throw InputError(fmt::format("line {} has more cells than the heading has names; name every column",
                                     line->number));
      }
      edges.emplace_back(std::minmax(*source, *target));
      longer_lines += cells.size() > 2 ? 1 : 0;
    } else if (edges.empty() && is_heading(cells)) {
      columns = columns_under(line->text);
      ++text_lines;
    } else {
      throw InputError(fmt::format("line {} has no node numbers in columns {} and {}: {}", line->number,
                                   columns.source + 1, columns.target + 1, in_quotes(line->text)));
    }
  }
  if (edges.empty()) throw InputError("no line starts with two node numbers");
  if (text_lines > 0) notes.push_back(counted(text_lines, "line") + " of headings or comments set aside");
  if (longer_lines > 0) {
    notes.push_back(fmt::format("only columns {} and {} are read; there are more on {}", columns.source + 1,
                                columns.target + 1, counted(longer_lines, "line")));
  }
  return edges;
}

}  // namespace

EdgeList read_edge_list(const std::filesystem::path& path, int most_edges) {
  EdgeList list;
  std::vector<Ends> edges = naming_file(path, [&] { return read_ends(path, most_edges, list.notes); });
  std::vector<int64_t> numbers;
  for (const auto& [low, high] : edges) numbers.insert(numbers.end(), {low, high});
  const auto keep_distinct = [](auto& items) {
    std::ranges::sort(items);
    const int64_t before = std::ssize(items);
    items.erase(std::unique(items.begin(), items.end()), items.end());
    return before - std::ssize(items);
  };
  keep_distinct(numbers);
  const auto loops = std::erase_if(edges, [](const Ends& ends) { return ends.first == ends.second; });
  if (loops > 0) list.notes.push_back(counted(static_cast<int64_t>(loops), "self loop") + " set aside");
  if (const int64_t repeats = keep_distinct(edges); repeats > 0)
    list.notes.push_back(counted(repeats, "repeat") + " of an edge, in either direction, set aside");

  const auto node = [&](int64_t number) {
    return static_cast<int32_t>(std::ranges::lower_bound(numbers, number) - numbers.begin());
  };
  list.nodes = static_cast<int>(numbers.size());
  for (const auto& [low, high] : edges) list.edges.push_back({node(low), node(high)});
  return list;
}

}  // namespace graft
