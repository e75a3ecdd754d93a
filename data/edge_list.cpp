#include "data/edge_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "data/cell_text.hpp"
#include "data/input_error.hpp"
#include "data/line_reader.hpp"

namespace graft {
namespace {

constexpr std::string_view kSeparators = " \t,;\"";

using Ends = std::pair<int64_t, int64_t>;

std::string_view next_cell(std::string_view& rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(kSeparators), rest.size()));
  const std::string_view cell = rest.substr(0, rest.find_first_of(kSeparators));
  rest.remove_prefix(cell.size());
  return cell;
}

std::optional<int64_t> node_number(std::string_view cell) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), number);
  return error == std::errc() && end == cell.data() + cell.size() ? std::optional(number) : std::nullopt;
}

// The lower end first.
std::vector<Ends> read_ends(const std::filesystem::path& path, int most_edges,
                            std::vector<std::string>& notes) {
  std::vector<Ends> edges;
  int64_t text_lines = 0, longer_lines = 0;
  for (LineReader reader(path); const std::optional<Line> line = reader.next();) {
    std::string_view rest = line->text;
    const std::string_view first = next_cell(rest), second = next_cell(rest);
    if (first.empty()) continue;
    const std::optional<int64_t> source = node_number(first), target = node_number(second);
    if (source && target) {
      if (std::ssize(edges) == most_edges) throw InputError(fmt::format("it has over {} edges", most_edges));
      edges.emplace_back(std::minmax(*source, *target));
      longer_lines += next_cell(rest).empty() ? 0 : 1;
    } else if (edges.empty() || first[0] == '#' || first[0] == '%') {
      ++text_lines;
    } else {
      throw InputError(fmt::format("line {} does not start with two node numbers: {}", line->number,
                                   in_quotes(line->text)));
    }
  }
  if (edges.empty()) throw InputError("no line starts with two node numbers");
  if (text_lines > 0) notes.push_back(counted(text_lines, "line") + " of headings or comments set aside");
  if (longer_lines > 0)
    notes.push_back("only the first two columns are read; there are more on " +
                    counted(longer_lines, "line"));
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
