// Small graphs for cases, and their structure by definition, with none of the product's code.
#pragma once

#include <cstdint>
#include <set>
#include <utility>
#include <vector>

namespace graft::test {

struct Graph {
  int nodes = 1;
  std::set<std::pair<int, int>> edges;  // source, target
};

Graph edgeless(int nodes);
Graph path(int nodes);
Graph star(int nodes);
Graph complete(int nodes);
Graph molecule(int nodes);             // a stringy tree with a few rings
Graph directed(int nodes, int edges);  // at random; few edges leave several components
// Degrees on both sides of the GPU's threshold for a heavy row, unlike in the two directions.
Graph hubs();
Graph disjoint(const Graph& first, const Graph& second);

// A single node, no edges, several components, directed edges and a molecule.
std::vector<Graph> assorted_graphs();
// `count` molecules of 1 to `largest` nodes.
std::vector<Graph> molecules(int count, int largest);
// Fewer and smaller graphs in another order, which fit wherever `graphs` do.
std::vector<Graph> reduced(const std::vector<Graph>& graphs);

using Adjacency = std::vector<std::vector<int32_t>>;

// Graphs end to end, numbered as in PackedGraphs.
struct Batch {
  Batch(const std::vector<Graph>& graphs, int code_columns, int code_table_rows);

  int graphs() const { return static_cast<int>(node_offsets.size()) - 1; }
  int nodes() const { return node_offsets.back(); }
  int size_of(int graph) const { return node_offsets[graph + 1] - node_offsets[graph]; }
  int edge_number(int source, int target) const;                // -1 without such an edge
  std::vector<int32_t> codes_of(int source, int target) const;  // none without such an edge

  // Laid out as in PairEncodings.
  std::vector<uint8_t> distances() const;
  std::vector<double> proximities() const;

  std::vector<int32_t> node_offsets{0};
  std::vector<int64_t> pair_offsets{0};
  std::vector<int32_t> node_graph;
  Adjacency incoming, outgoing, undirected;
  std::vector<int32_t> first_edge{0};  // of each target, and then the edge count
  int edge_columns;
  std::vector<int32_t> edge_codes;
};

}  // namespace graft::test
