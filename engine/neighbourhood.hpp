// The small graph around one node of a large one: sampled hop by hop, with all the edges among its nodes.
#pragma once

#include <cstdint>
#include <vector>

#include "data/graph_set.hpp"

namespace graft {

inline constexpr int kMaxAttendedNodes = 1 << 15;  // in a neighbourhood, or in any graph under attention

struct Sampling {
  int depth = 2;
  int fanout = 10;  // distinct neighbours, over edges of either direction, of each node that a hop adds
};

// The most nodes that a neighbourhood can have. Throws InputError past kMaxAttendedNodes.
int most_nodes(const Sampling& sampling, const GraphView& graph);

// With the root, it fixes a neighbourhood, whatever else is in the batch.
struct SampleKey {
  uint64_t seed = 0;
  uint32_t site = 0;
  uint32_t step = 0;
};

struct Neighbourhood {
  std::vector<int32_t> nodes;  // their numbers in the large graph, the root first
  Adjacency incoming, outgoing;
  Adjacency undirected;                 // unless the large graph is symmetric
  std::vector<int32_t> outgoing_edges;  // the edge number of each entry of `outgoing`
  std::vector<int32_t> edges;           // their numbers in the large graph, if it has edge features
};

// One thread's working memory, which is as large as a neighbourhood and not as the graph.
class NeighbourhoodSampler {
 public:
  NeighbourhoodSampler(const GraphView& graph, const Sampling& sampling);

  // Overwrites `result`, and keeps its memory.
  void sample(int root, const SampleKey& key, Neighbourhood& result);

 private:
  static constexpr int kAbsent = -1;

  uint32_t slot_of(int32_t node, const std::vector<int32_t>& nodes) const;
  int place_of(int32_t node, const std::vector<int32_t>& nodes) const {
    return table_[slot_of(node, nodes)] - 1;
  }
  bool choose(int32_t node, int chooser, std::vector<int32_t>& nodes);
  void choose_neighbours(int chooser, const SampleKey& key, std::vector<int32_t>& nodes);
  void find_edges(const std::vector<int32_t>& nodes);

  GraphView graph_;
  Sampling sampling_;
  // Open addressing, from a node to its place plus one. It is nearly empty, so that most searches end at
  // once.
  std::vector<uint16_t> table_;
  int shift_;
  std::vector<uint32_t> used_slots_;
  std::vector<int> last_chooser_;  // by place
  Adjacency found_;                // incoming edges, in no order
  std::vector<int32_t> found_edges_, places_in_found_, places_in_outgoing_;
};

}  // namespace graft
