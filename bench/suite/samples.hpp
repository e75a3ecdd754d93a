// The batches that cases run on. All have a molecule's features, and the same arguments give the same batch.
#pragma once

#include <span>
#include <string>

#include "data/graph_set.hpp"

namespace graft::bench {

inline constexpr int kMostSampleItems = 1 << 24;  // nodes, or directed edges

struct Sample {
  // Throws InputError past kMostSampleItems.
  void add(const Graph& graph);
  // Those that attention's mask leaves; all of them under kNoMask.
  int64_t pairs_within(int hops) const;

  std::string label;
  GraphSet graphs;
  int64_t edges = 0;  // directed
  int64_t pairs = 0;
  int largest_graph = 0;
};

// A random draw without replacement, begun again where the batch is larger than the pool.
Sample sample_of(const std::string& name, std::span<const Graph> pool, int batch_size);
// Trees with a few rings. With `nodes` 0, their sizes are spread as small drugs' are.
Sample generated_molecules(int batch_size, int nodes);
// One graph, by preferential attachment, with a mean degree of about `degree`.
Sample power_law_graph(int nodes, int degree);
// One graph. `edges` lists each pair of neighbours once.
Sample single_graph(const std::string& label, int nodes, std::span<const Edge> edges);

}  // namespace graft::bench
