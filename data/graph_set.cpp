#include "data/graph_set.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace graft {
namespace {

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::invalid_argument(otherwise);
}

void check_codes(std::span<const int32_t> codes, size_t rows, const std::vector<int>& vocab) {
  require(codes.size() == rows * vocab.size(), "a graph's categorical features do not fit its schema");
  for (size_t i = 0; i < codes.size(); ++i) {
    require(codes[i] >= 0 && codes[i] < vocab[i % vocab.size()], "a feature code is outside its vocabulary");
  }
}

void check_rows(const AdjacencyView& rows, int columns, const char* otherwise) {
  require(rows.nodes() >= 0 && rows.row_offsets[0] == 0 && std::ranges::is_sorted(rows.row_offsets) &&
              rows.row_offsets.back() == std::ssize(rows.neighbours),
          "row offsets do not fit their entries");
  for (int index = 0; index < rows.nodes(); ++index) {
    const auto row = rows.row(index);
    require(row.empty() || (row.front() >= 0 && row.back() < columns &&
                            std::ranges::adjacent_find(row, std::greater_equal()) == row.end()),
            otherwise);
  }
}

// Taking the nodes in order, each must be the next entry in the row of each of its neighbours.
bool equals_its_transpose(const AdjacencyView& adjacency) {
  std::vector<int32_t> next(adjacency.row_offsets.begin(), adjacency.row_offsets.end());
  for (int node = 0; node < adjacency.nodes(); ++node) {
    for (const int32_t other : adjacency.row(node)) {
      const int32_t entry = next[other]++;
      if (entry == adjacency.row_offsets[other + 1] || adjacency.neighbours[entry] != node) return false;
    }
  }
  return true;
}

template <typename T>
void append(std::vector<T>& all, std::vector<T> more) {
  if (all.empty()) {
    all = std::move(more);
  } else {
    all.insert(all.end(), more.begin(), more.end());
  }
}

void append(Adjacency& all, Adjacency more) {
  append(all.row_offsets, std::move(more.row_offsets));
  append(all.neighbours, std::move(more.neighbours));
}

}  // namespace

void transpose(const AdjacencyView& adjacency, Adjacency& result, std::vector<int32_t>* places) {
  // Shifted by one, so that filling each row leaves its end where the next row's start belongs.
  std::vector<int32_t>& offsets = result.row_offsets;
  offsets.assign(adjacency.nodes() + 2, 0);
  for (const int32_t neighbour : adjacency.neighbours) ++offsets[neighbour + 2];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  result.neighbours.resize(adjacency.neighbours.size());
  if (places) places->resize(adjacency.neighbours.size());
  for (int node = 0; node < adjacency.nodes(); ++node) {
    for (int entry = adjacency.row_offsets[node]; entry < adjacency.row_offsets[node + 1]; ++entry) {
      const int32_t place = offsets[adjacency.neighbours[entry] + 1]++;
      result.neighbours[place] = node;
      if (places) (*places)[place] = entry;
    }
  }
  offsets.pop_back();
}

void unite(const AdjacencyView& first, const AdjacencyView& second, Adjacency& result) {
  result.row_offsets.assign(1, 0);
  result.neighbours.clear();
  for (int node = 0; node < first.nodes(); ++node) {
    std::ranges::set_union(first.row(node), second.row(node), std::back_inserter(result.neighbours));
    result.row_offsets.push_back(static_cast<int32_t>(result.neighbours.size()));
  }
}

GraphSet::GraphSet(FeatureSchema schema, NodeFeatures features)
    : schema_(std::move(schema)), features_(std::move(features)) {
  const SparseMatrix& sparse = features_.sparse;
  require(sparse.columns.size() == sparse.values.size(), "sparse features need a value for each column");
  check_rows({sparse.row_offsets, sparse.columns}, schema_.node_dense,
             "a sparse feature is repeated, out of order or out of range");
}

void GraphSet::add(const Graph& graph) {
  require(graph.nodes > 0, "a graph has no nodes");
  check_codes(graph.node_codes, graph.nodes, schema_.node_vocab);
  check_codes(graph.edge_codes, graph.edges.size(), schema_.edge_vocab);
  require(!schema_.sparse && std::ssize(graph.node_dense) == int64_t{graph.nodes} * schema_.node_dense,
          "a graph's real-valued features do not fit its schema");
  std::vector<int32_t> order(graph.edges.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(
      order, {}, [&](int32_t edge) { return std::pair(graph.edges[edge].target, graph.edges[edge].source); });

  Adjacency incoming{std::vector<int32_t>(graph.nodes + 1)};
  std::vector<int32_t> edge_codes;
  const auto columns = std::ssize(schema_.edge_vocab);
  for (const int32_t edge : order) {
    const auto [source, target] = graph.edges[edge];
    require(target >= 0 && target < graph.nodes, "an edge names a node outside its graph");
    ++incoming.row_offsets[target + 1];
    incoming.neighbours.push_back(source);
    const auto codes = graph.edge_codes.begin() + edge * columns;
    edge_codes.insert(edge_codes.end(), codes, codes + columns);
  }
  std::partial_sum(incoming.row_offsets.begin(), incoming.row_offsets.end(), incoming.row_offsets.begin());
  // What a refused graph left behind goes first.
  features_.codes.resize(nodes() * schema_.node_vocab.size());
  features_.dense.resize(nodes() * schema_.node_dense);
  append(features_.codes, graph.node_codes);
  append(features_.dense, graph.node_dense);
  add_edges(std::move(incoming), std::move(edge_codes));
}

void GraphSet::add_edges(Adjacency incoming, std::vector<int32_t> edge_codes) {
  const AdjacencyView rows = incoming.view();
  require(rows.nodes() > 0, "a graph has no nodes");
  check_rows(rows, rows.nodes(), "a graph repeats an edge, or names a node outside itself");
  for (int node = 0; node < rows.nodes(); ++node)
    require(!std::ranges::binary_search(rows.row(node), node), "a graph has a self loop");
  check_codes(edge_codes, rows.neighbours.size(), schema_.edge_vocab);
  const size_t end = nodes() + rows.nodes(), columns = schema_.node_vocab.size();
  require(features_.codes.size() >= end * columns &&
              (schema_.sparse ? features_.sparse.row_offsets.size() > end
                              : features_.dense.size() >= end * schema_.node_dense),
          "a graph has nodes without features");
  check_codes(std::span(features_.codes).subspan(nodes() * columns, rows.nodes() * columns), rows.nodes(),
              schema_.node_vocab);

  size_t undirected_entries = rows.neighbours.size();
  if (!equals_its_transpose(rows)) {
    Adjacency outgoing, undirected;
    transpose(rows, outgoing);
    unite(rows, outgoing.view(), undirected);
    undirected_entries = undirected.neighbours.size();
    append(outgoing_, std::move(outgoing));
    append(undirected_, std::move(undirected));
  }
  undirected_entries_ += static_cast<int64_t>(undirected_entries);
  append(incoming_, std::move(incoming));
  append(edge_codes_, std::move(edge_codes));
  starts_.push_back({static_cast<int64_t>(end), std::ssize(incoming_.neighbours),
                     std::ssize(outgoing_.row_offsets), std::ssize(outgoing_.neighbours),
                     std::ssize(undirected_.neighbours)});
}

GraphView GraphSet::operator[](int index) const {
  const Start first = starts_[index], end = starts_[index + 1];
  const auto rows = [](const auto& values, int64_t from, int64_t to, size_t columns = 1) {
    return std::span(values).subspan(from * columns, (to - from) * columns);
  };
  const AdjacencyView incoming{rows(incoming_.row_offsets, first.node + index, end.node + index + 1),
                               rows(incoming_.neighbours, first.edge, end.edge)};
  const auto derived = [&](const Adjacency& adjacency, int64_t from, int64_t to) {
    if (first.directed_row == end.directed_row) return incoming;
    return AdjacencyView{rows(adjacency.row_offsets, first.directed_row, end.directed_row),
                         rows(adjacency.neighbours, from, to)};
  };
  return {.nodes = static_cast<int>(end.node - first.node),
          .first_node = first.node,
          .node_codes = rows(features_.codes, first.node, end.node, schema_.node_vocab.size()),
          .node_dense = rows(features_.dense, first.node, end.node, schema_.sparse ? 0 : schema_.node_dense),
          .incoming = incoming,
          .outgoing = derived(outgoing_, first.outgoing, end.outgoing),
          .undirected = derived(undirected_, first.undirected, end.undirected),
          .edge_codes = rows(edge_codes_, first.edge, end.edge, schema_.edge_vocab.size())};
}

}  // namespace graft
