#include "data/graph_set.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace graft {
namespace {

std::pair<int32_t, int32_t> by_source(const Edge& edge) { return {edge.source, edge.target}; }

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::invalid_argument(otherwise);
}

void check_codes(std::span<const int32_t> codes, size_t rows, const std::vector<int>& vocab) {
  require(codes.size() == rows * vocab.size(), "a graph's categorical features do not fit its schema");
  for (size_t i = 0; i < codes.size(); ++i) {
    require(codes[i] >= 0 && codes[i] < vocab[i % vocab.size()], "a feature code is outside its vocabulary");
  }
}

void check(const Graph& graph, const FeatureSchema& schema) {
  require(graph.nodes > 0, "a graph has no nodes");
  check_codes(graph.node_codes, graph.nodes, schema.node_vocab);
  check_codes(graph.edge_codes, graph.edges.size(), schema.edge_vocab);
  require(graph.node_dense.size() == static_cast<size_t>(graph.nodes) * schema.node_dense,
          "a graph's real-valued features do not fit its schema");
  for (const auto [source, target] : graph.edges) {
    require(std::min(source, target) >= 0 && std::max(source, target) < graph.nodes,
            "an edge names a node outside its graph");
    require(source != target, "a graph has a self loop");
  }
}

// Sorts `edges` by source, then target, and returns where each one was.
std::vector<int32_t> sort_edges(std::vector<Edge>& edges) {
  std::vector<int32_t> order(edges.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int32_t edge) { return by_source(edges[edge]); });
  std::ranges::sort(edges, {}, by_source);
  return order;
}

std::vector<Edge> reversed(std::vector<Edge> edges) {
  for (Edge& edge : edges) std::swap(edge.source, edge.target);
  return edges;
}

}  // namespace

void GraphSet::Adjacency::append(int nodes, std::span<const Edge> by_source) {
  const auto first = row_offsets.insert(row_offsets.end(), nodes + 1, 0);
  for (const Edge& edge : by_source) {
    ++first[edge.source + 1];
    neighbours.push_back(edge.target);
  }
  std::partial_sum(first, row_offsets.end(), first);
}

void GraphSet::add(const Graph& graph) {
  check(graph, schema_);
  std::vector<Edge> incoming = reversed(graph.edges);
  const std::vector<int32_t> given_order = sort_edges(incoming);
  require(std::ranges::adjacent_find(incoming, {}, by_source) == incoming.end(), "a graph repeats an edge");
  std::vector<Edge> outgoing = reversed(incoming);
  const std::vector<int32_t> edge_numbers = sort_edges(outgoing);
  std::vector<Edge> undirected;
  std::ranges::set_union(incoming, outgoing, std::back_inserter(undirected), {}, by_source, by_source);

  node_codes_.insert(node_codes_.end(), graph.node_codes.begin(), graph.node_codes.end());
  node_dense_.insert(node_dense_.end(), graph.node_dense.begin(), graph.node_dense.end());
  incoming_.append(graph.nodes, incoming);
  outgoing_.append(graph.nodes, outgoing);
  undirected_.append(graph.nodes, undirected);
  outgoing_edges_.insert(outgoing_edges_.end(), edge_numbers.begin(), edge_numbers.end());
  const auto columns = std::ssize(schema_.edge_vocab);
  for (const int32_t edge : given_order) {
    const auto codes = graph.edge_codes.begin() + edge * columns;
    edge_codes_.insert(edge_codes_.end(), codes, codes + columns);
  }
  const Start last = starts_.back();
  starts_.push_back(
      {last.node + graph.nodes, last.edge + std::ssize(incoming), last.undirected + std::ssize(undirected)});
}

GraphView GraphSet::operator[](int index) const {
  const Start first = starts_[index], end = starts_[index + 1];
  const auto rows = [](const auto& values, int64_t from, int64_t to, size_t columns = 1) {
    return std::span(values).subspan(from * columns, (to - from) * columns);
  };
  const auto view = [&](const Adjacency& adjacency, int64_t from, int64_t to) {
    return AdjacencyView{rows(adjacency.row_offsets, first.node + index, end.node + index + 1),
                         rows(adjacency.neighbours, from, to)};
  };
  return {.nodes = static_cast<int>(end.node - first.node),
          .first_node = first.node,
          .node_codes = rows(node_codes_, first.node, end.node, schema_.node_vocab.size()),
          .node_dense = rows(node_dense_, first.node, end.node, schema_.node_dense),
          .incoming = view(incoming_, first.edge, end.edge),
          .outgoing = view(outgoing_, first.edge, end.edge),
          .undirected = view(undirected_, first.undirected, end.undirected),
          .outgoing_edges = rows(outgoing_edges_, first.edge, end.edge),
          .edge_codes = rows(edge_codes_, first.edge, end.edge, schema_.edge_vocab.size())};
}

}  // namespace graft
