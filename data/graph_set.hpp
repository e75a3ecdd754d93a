// Graphs stored end to end, with the adjacency already in the forms that a batch needs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace graft {

struct FeatureSchema {
  std::vector<int> node_vocab;  // the size of each categorical column
  int node_dense = 0;           // real-valued columns
  std::vector<int> edge_vocab;
  bool sparse = false;  // only the real values that are not zero are stored

  bool operator==(const FeatureSchema&) const = default;
};

struct Edge {
  int32_t source = 0;
  int32_t target = 0;
};

// One small graph, edge by edge. An undirected edge is listed both ways.
struct Graph {
  int nodes = 0;
  std::vector<int32_t> node_codes;  // [nodes, categorical columns]
  std::vector<float> node_dense;    // [nodes, real columns]
  std::vector<Edge> edges;          // in any order
  std::vector<int32_t> edge_codes;  // [edges, categorical columns]
};

// One graph's adjacency, with nodes numbered within it and each row ascending.
struct AdjacencyView {
  std::span<const int32_t> row_offsets;  // [nodes + 1], from 0
  std::span<const int32_t> neighbours;

  int nodes() const { return static_cast<int>(row_offsets.size()) - 1; }
  int degree(int node) const { return row_offsets[node + 1] - row_offsets[node]; }
  std::span<const int32_t> row(int node) const { return neighbours.subspan(row_offsets[node], degree(node)); }
};

struct Adjacency {
  std::vector<int32_t> row_offsets;
  std::vector<int32_t> neighbours;

  AdjacencyView view() const { return {row_offsets, neighbours}; }
};

// These overwrite `result`, and keep its memory. The rows of a transpose ascend even where those of
// `adjacency` do not; `places` receives, for each of its entries, that entry's place in `adjacency`.
void transpose(const AdjacencyView& adjacency, Adjacency& result, std::vector<int32_t>* places = nullptr);
void unite(const AdjacencyView& first, const AdjacencyView& second, Adjacency& result);

// A matrix's entries that are not zero, with the columns of each row ascending.
struct SparseMatrix {
  std::vector<int32_t> row_offsets{0};
  std::vector<int32_t> columns;
  std::vector<float> values;
};

// A row for each node of a set.
struct NodeFeatures {
  std::vector<int32_t> codes;
  std::vector<float> dense;  // unless the schema is sparse
  SparseMatrix sparse;       // if it is
};

struct GraphView {
  int nodes = 0;
  int64_t first_node = 0;  // its first row in an array over all of the set's nodes
  std::span<const int32_t> node_codes;
  std::span<const float> node_dense;  // empty under a sparse schema
  AdjacencyView incoming;             // a row per target; this order numbers the edges
  AdjacencyView outgoing;
  AdjacencyView undirected;
  std::span<const int32_t> edge_codes;

  int edges() const { return static_cast<int>(incoming.neighbours.size()); }
  bool is_symmetric() const { return incoming.neighbours.size() == undirected.neighbours.size(); }
};

// Its functions throw std::invalid_argument for a graph of no nodes, a self loop, a repeated edge, or
// anything out of range.
class GraphSet {
 public:
  GraphSet() = default;
  explicit GraphSet(FeatureSchema schema) : schema_(std::move(schema)) {}
  // For large data, which is moved in and not copied: all the nodes' features, then each graph's edges.
  GraphSet(FeatureSchema schema, NodeFeatures features);

  void add(const Graph& graph);
  // The graph of the next nodes whose features the set already has. `edge_codes` has a row per entry.
  void add_edges(Adjacency incoming, std::vector<int32_t> edge_codes);

  GraphView operator[](int index) const;  // valid until another graph is added
  int size() const { return static_cast<int>(starts_.size()) - 1; }
  int64_t nodes() const { return starts_.back().node; }
  int64_t undirected_edges() const { return undirected_entries_ / 2; }
  bool is_symmetric() const { return starts_.back().edge == undirected_entries_; }
  const FeatureSchema& schema() const { return schema_; }
  const NodeFeatures& features() const { return features_; }

 private:
  // A symmetric graph has no rows in `outgoing_` and `undirected_`, since `incoming_` serves as both.
  struct Start {
    int64_t node = 0, edge = 0;
    int64_t directed_row = 0, outgoing = 0, undirected = 0;
  };

  FeatureSchema schema_;
  std::vector<Start> starts_{Start{}};
  int64_t undirected_entries_ = 0;
  NodeFeatures features_;
  Adjacency incoming_, outgoing_, undirected_;
  std::vector<int32_t> edge_codes_;
};

}  // namespace graft
