// The chances that a random walk on a large graph is back at its start after 1 to kWalkSteps steps.
#pragma once

#include <cstdint>
#include <span>

#include "data/graph_set.hpp"

namespace graft {

struct WalkEffort {
  // A component is exact if its nodes, times the graph's nodes and entries, are at most this.
  int64_t exact_work = 8'000'000'000;
  // Elsewhere these walks are shared among the graph's nodes, 32 to 512 each, and a node takes one more
  // for each of its neighbours.
  int64_t walks = 1 << 24;
};

// Fills `rows`, a row per node, which start as zeros. Returns whether all are exact; the others are
// estimates, apart from their first two steps. The bits do not depend on `threads`.
bool walk_returns(const AdjacencyView& undirected, int threads, std::span<float> rows,
                  WalkEffort effort = {});

}  // namespace graft
