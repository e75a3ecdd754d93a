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

  bool operator==(const FeatureSchema&) const = default;
};

struct Edge {
  int32_t source = 0;
  int32_t target = 0;
};

// One graph as a reader builds it. An undirected edge is listed both ways.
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

  int degree(int node) const { return row_offsets[node + 1] - row_offsets[node]; }
  std::span<const int32_t> row(int node) const { return neighbours.subspan(row_offsets[node], degree(node)); }
};

struct GraphView {
  int nodes = 0;
  int64_t first_node = 0;  // its first row in an array over all of the set's nodes
  std::span<const int32_t> node_codes;
  std::span<const float> node_dense;
  AdjacencyView incoming;  // a row per target; this order numbers the edges
  AdjacencyView outgoing;
  AdjacencyView undirected;
  std::span<const int32_t> outgoing_edges;  // the edge number of each entry of `outgoing`
  std::span<const int32_t> edge_codes;

  int edges() const { return static_cast<int>(incoming.neighbours.size()); }
};

class GraphSet {
 public:
  GraphSet() = default;
  explicit GraphSet(FeatureSchema schema) : schema_(std::move(schema)) {}

  // Throws std::invalid_argument for no nodes, a self loop, a repeated edge, or anything out of range.
  void add(const Graph& graph);

  GraphView operator[](int index) const;  // valid until the next add()
  int size() const { return static_cast<int>(starts_.size()) - 1; }
  int64_t nodes() const { return starts_.back().node; }
  int64_t undirected_edges() const { return starts_.back().undirected / 2; }
  const FeatureSchema& schema() const { return schema_; }

 private:
  struct Start {
    int64_t node = 0;
    int64_t edge = 0;
    int64_t undirected = 0;
  };
  struct Adjacency {
    std::vector<int32_t> row_offsets;
    std::vector<int32_t> neighbours;

    void append(int nodes, std::span<const Edge> by_source);
  };

  FeatureSchema schema_;
  std::vector<Start> starts_{Start{}};
  std::vector<int32_t> node_codes_;
  std::vector<float> node_dense_;
  Adjacency incoming_, outgoing_, undirected_;
  std::vector<int32_t> outgoing_edges_;
  std::vector<int32_t> edge_codes_;
};

}  // namespace graft
