// A set of graphs from the TU collection. Its nodes are numbered from 1, across all the graphs.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "data/formats/feature_files.hpp"
#include "data/formats/folder.hpp"
#include "data/formats/numbered_labels.hpp"
#include "data/formats/readers.hpp"
#include "data/input_error.hpp"
#include "data/limits.hpp"

namespace graft {
namespace {

template <class Item>
void move_to_places(std::vector<Item>& items, const std::vector<int32_t>& places) {
  std::vector<Item> moved(items.size());
  for (size_t at = 0; at < items.size(); ++at) moved[places[at]] = items[at];
  items = std::move(moved);
}

class TuReader {
 public:
  TuReader(const std::filesystem::path& indicator_file, const ReadOptions& options)
      : folder_(folder_above(indicator_file)), prefix_(name_key(indicator_file)), options_(options) {
    prefix_.resize(prefix_.rfind("graph_indicator"));
  }

  Dataset read() && {
    read_indicator();
    read_edges();
    read_features();
    group_edges();
    if (options_.reads_labels()) read_graph_labels();
    naming_file(folder_.path(), [&] { build_graphs(std::move(raw_), options_, dataset_); });
    return std::move(dataset_);
  }

 private:
  bool has(const std::string& part) const { return folder_.has(prefix_ + part); }
  NumberFile open(const std::string& part) {
    return {folder_.take(prefix_ + part, dataset_), dataset_.notes, {.decimal_commas = decimal_commas_}};
  }

  void read_indicator();
  void read_edges();
  void read_features();
  void group_edges();
  void read_graph_labels();

  Folder folder_;
  std::string prefix_;
  const ReadOptions& options_;
  Dataset dataset_{.format = Format::tu, .first_id = 1};
  RawGraphs raw_;
  std::vector<int32_t> graph_of_;  // each node's
  bool decimal_commas_ = false;
};

void TuReader::read_indicator() {
  NumberFile file = open("graph_indicator");
  while (file.next()) {
    if (file.rows() > kMaxNodes) file.refuse_line(fmt::format("is past the limit of {} nodes", kMaxNodes));
    file.require_width(1);
    const int64_t graph = file.whole(0), last = std::ssize(raw_.sizes);
    if (graph < 1) file.refuse_line(fmt::format("names graph {}, but numbering starts at 1", graph));
    if (graph != last && graph != last + 1) {
      file.refuse_line(fmt::format(
          "names graph {}, where graph {} is next; nodes must be listed graph by graph, and none be empty",
          graph, last + 1));
    }
    raw_.sizes.resize(graph);
    ++raw_.sizes.back();
    graph_of_.push_back(static_cast<int32_t>(graph - 1));
  }
  if (graph_of_.empty()) file.refuse("it has no nodes");
}

void TuReader::read_edges() {
  NumberFile file = open("a");
  const auto node = [&](size_t column) {
    const int64_t number = file.whole(column);
    if (number < 1) file.refuse_line(fmt::format("names node {}, but numbering starts at 1", number));
    if (number > std::ssize(graph_of_))
      file.refuse_line(fmt::format("names node {}, but the last is {}", number, graph_of_.size()));
    return static_cast<int32_t>(number - 1);
  };
  while (file.next()) {
    if (file.rows() > kMaxEdges) file.refuse_line(fmt::format("is past the limit of {} edges", kMaxEdges));
    file.require_width(2);
    const auto [source, target] = raw_.edges.emplace_back(Edge{node(0), node(1)});
    if (graph_of_[source] != graph_of_[target]) {
      file.refuse_line(
          fmt::format("joins node {} of graph {} to node {} of graph {}; an edge must stay in one",
                      source + 1, graph_of_[source] + 1, target + 1, graph_of_[target] + 1));
    }
  }
  decimal_commas_ = file.uses_semicolons();
}

void TuReader::read_features() {
  if (has("node_labels")) {
    NumberFile file = open("node_labels");
    raw_.node_categories = read_categories(file, std::ssize(graph_of_), "node");
  }
  if (has("node_attributes")) {
    NumberFile file = open("node_attributes");
    raw_.reals = read_reals(file, std::ssize(graph_of_), "node");
  }
  if (has("edge_labels")) {
    NumberFile file = open("edge_labels");
    raw_.edge_categories = read_categories(file, std::ssize(raw_.edges), "edge");
  }
  if (has("edge_attributes"))
    dataset_.notes.emplace_back(
        "the edge attributes are not used, as a model takes only categories of edges");
}

// A stable counting sort by graph, where the file has them in another order.
void TuReader::group_edges() {
  std::vector<int32_t> first_node(raw_.sizes.size());
  std::exclusive_scan(raw_.sizes.begin(), raw_.sizes.end(), first_node.begin(), 0);
  const auto graph_of = [&](const Edge& edge) { return graph_of_[edge.source]; };
  raw_.edge_counts.resize(raw_.sizes.size());
  for (const Edge& edge : raw_.edges) ++raw_.edge_counts[graph_of(edge)];
  if (!std::ranges::is_sorted(raw_.edges, {}, graph_of)) {
    std::vector<int32_t> next(raw_.sizes.size()), places;
    std::exclusive_scan(raw_.edge_counts.begin(), raw_.edge_counts.end(), next.begin(), 0);
    places.reserve(raw_.edges.size());
    for (const Edge& edge : raw_.edges) places.push_back(next[graph_of(edge)]++);
    move_to_places(raw_.edges, places);
    for (RawCategory& column : raw_.edge_categories) move_to_places(column.codes, places);
  }
  for (Edge& edge : raw_.edges) {
    const int32_t first = first_node[graph_of(edge)];
    edge = {edge.source - first, edge.target - first};
  }
}

void TuReader::read_graph_labels() {
  const bool has_classes = has("graph_labels"), has_values = has("graph_attributes");
  if (!has_classes && !has_values) return;
  const bool values = has_values && (!has_classes || options_.task == Task::regression);
  if (has_classes && has_values) {
    dataset_.notes.emplace_back(
        values ? "the targets are the graph attributes, and the graph labels are not used"
               : "the graph attributes are not used; --task regression learns them");
  }
  const auto path = folder_.take(prefix_ + (values ? "graph_attributes" : "graph_labels"), dataset_);
  NumberedLabels labels = read_labels(path, std::ssize(raw_.sizes), "graph", decimal_commas_, dataset_.notes);
  const bool fractions =
      std::ranges::any_of(labels.values, [](double value) { return value > std::floor(value); });
  if (values) {
    labels.task = Task::regression;
  } else if (labels.names.size() == 1 && !fractions) {
    labels.task = Task::multiclass;
  }
  naming_file(path, [&] { set_labels(labels, options_, dataset_); });
}

}  // namespace

Dataset read_tu(const std::filesystem::path& indicator_file, const ReadOptions& options) {
  return TuReader(indicator_file, options).read();
}

}  // namespace graft
