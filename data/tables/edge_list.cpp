#include "data/tables/edge_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "data/formats/raw_graphs.hpp"
#include "data/input_error.hpp"
#include "data/line_tally.hpp"
#include "data/number_text.hpp"
#include "data/tables/edge_lines.hpp"
#include "data/tables/graph_tables.hpp"

namespace graft {
namespace {

struct NamedGraph {
  Cells ids;
  std::vector<Edge> edges;  // as listed
  std::vector<std::string> notes;
};

void order_by_number(NamedGraph& graph) {
  std::vector<std::pair<int64_t, int32_t>> order(graph.ids.size());
  for (int32_t node = 0; node < std::ssize(order); ++node)
    order[node] = {*whole_number(graph.ids[node]), node};
  std::ranges::sort(order);
  std::vector<int32_t> places(order.size());
  Cells ids;
  for (const auto& [number, node] : order) {
    places[node] = static_cast<int32_t>(ids.size());
    ids.add(graph.ids[node]);
  }
  graph.ids = std::move(ids);
  for (Edge& edge : graph.edges) edge = {places[edge.source], places[edge.target]};
}

// Nodes are in the order of their numbers, or if some id is text, of their first mention.
NamedGraph read_graph(const std::filesystem::path& path, bool numbers_only, int64_t most_edges) {
  EdgeLines lines(path, {.numbers_only = numbers_only});
  const EdgeForm& form = lines.form();
  if (form.headings == lines.first_lines().size())
    throw InputError(numbers_only ? "no line starts with two node numbers" : "no line holds two node ids");
  NamedGraph graph;
  NodeIds ids;
  LineTally respelled_lines;
  while (const std::optional<EdgeLine> edge = lines.next()) {
    bool respelled = false;
    const auto node = [&](std::string_view id) {
      if (const std::optional<NodeIds::Match> match = ids.find(id)) {
        respelled |= match->respelled;
        return match->node;
      }
      if (id.empty() || (form.numbered && !whole_number(id))) {
        throw InputError(fmt::format("line {} has no node {} in columns {} and {}: {}", edge->line,
                                     form.numbered ? "numbers" : "ids", form.source + 1, form.target + 1,
                                     in_quotes(edge->text)));
      }
      ids.add(id);
      return ids.size() - 1;
    };
    if (std::ssize(graph.edges) == most_edges)
      throw InputError(fmt::format("it has over {} edges", most_edges));
    graph.edges.push_back({node(edge->source), node(edge->target)});
    if (respelled) respelled_lines.add(edge->line);
  }
  graph.notes = lines.notes();
  if (!form.numbered && form.named_columns == 0) {
    const Line& first = lines.first_lines()[form.headings];
    graph.notes.push_back(
        fmt::format("no header names a source and a target, so line {} is taken for an edge: {}",
                    first.number, in_quotes(first.text)));
  }
  if (!respelled_lines.empty())
    graph.notes.push_back("spellings of one number, such as 7 and 7.0, are one node in " +
                          respelled_lines.rows());
  const bool numbered = ids.all_whole_numbers();
  graph.ids = std::move(ids).cells();
  if (numbered) order_by_number(graph);
  return graph;
}

}  // namespace

EdgeList read_edge_list(const std::filesystem::path& path, int most_edges) {
  auto [ids, edges, notes] = naming_file(path, [&] { return read_graph(path, true, most_edges); });
  const auto loops = std::erase_if(edges, [](Edge edge) { return edge.source == edge.target; });
  if (loops > 0) notes.push_back(counted(static_cast<int64_t>(loops), "self loop") + " set aside");
  for (Edge& edge : edges) edge = {std::min(edge.source, edge.target), std::max(edge.source, edge.target)};
  const auto ends = [](Edge edge) { return std::pair(edge.source, edge.target); };
  std::ranges::sort(edges, {}, ends);
  const auto repeats = std::ranges::unique(edges, {}, ends);
  if (!repeats.empty())
    notes.push_back(counted(std::ssize(repeats), "repeat") + " of an edge, in either direction, set aside");
  edges.erase(repeats.begin(), repeats.end());
  return {static_cast<int>(ids.size()), std::move(edges), std::move(notes)};
}

Dataset read_bare_edges(const std::filesystem::path& path, const ReadOptions& options) {
  return naming_file(path, [&] {
    auto [ids, edges, notes] = read_graph(path, false, kMaxEdges);
    RawGraphs raw;
    raw.sizes = {static_cast<int>(ids.size())};
    raw.edge_counts = {std::ssize(edges)};
    raw.edges = std::move(edges);
    Dataset dataset{.format = Format::edge_list, .files = {path}, .level = Level::node};
    dataset.ids = std::move(ids);
    dataset.notes = std::move(notes);
    build_graphs(std::move(raw), options, dataset);
    return dataset;
  });
}

}  // namespace graft
