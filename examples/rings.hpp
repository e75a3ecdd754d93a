// Data for the examples: chains of nodes, of which every other one is closed into a ring. That is its label.
#pragma once

#include <graft/dataset.hpp>

inline std::vector<graft::engine::Graph> chains_and_rings(int count) {
  std::vector<graft::engine::Graph> graphs(count);
  for (int number = 0; number < count; ++number) {
    graft::engine::Graph& graph = graphs[number];
    const bool is_ring = number % 2 == 1;
    graph.nodes = 4 + number / 2 % 9;
    for (int node = is_ring ? 0 : 1; node < graph.nodes; ++node)
      graph.edges.emplace_back(node, (node + graph.nodes - 1) % graph.nodes);
    graph.labels = {is_ring ? 1.0 : 0.0};
  }
  return graphs;
}
