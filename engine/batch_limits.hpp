// How large a batch can be, which is what memory is planned for. docs/limits.md states the limits.
#pragma once

#include <cmath>

#include "engine/model_config.hpp"
#include "kernels/batch_ops.hpp"

namespace graft {

struct BatchSize {
  BatchSize(int examples, bool divisible = false) : examples(examples), divisible(divisible) {}

  int examples;
  // Then memory is not planned for a batch of all the largest graphs, and a batch that is too large is taken
  // in parts. Batches of neighbourhoods always are. Otherwise, as in a benchmark, only memory limits the
  // pairs.
  bool divisible;
};

struct BatchLimits {
  int graphs = 0;
  int nodes = 0;  // a capacity
  int edges = 0;
  int undirected_entries = 0;
  int largest_graph = 0;
  int64_t pairs = 0;          // 0 for a model without attention, which has no use for them
  double edges_per_node = 0;  // for a backbone: the most that a graph has

  // The capacity of a matrix of edges, in a batch of this node capacity.
  int edge_rows(int node_capacity) const {
    return std::max(1, static_cast<int>(std::min<double>(edges, std::ceil(edges_per_node * node_capacity))));
  }
  bool admits(const BatchSlot& totals) const {
    return totals.packed[Item::node] <= nodes && totals.packed[Item::edge] <= edges &&
           totals.packed[Item::link] <= undirected_entries && (pairs == 0 || totals.first_pair <= pairs);
  }
};

// They admit any one example and, unless it is divisible, any batch of distinct ones. Throws InputError for
// a graph or a batch that is too large for the model.
BatchLimits batch_limits(const ModelConfig& config, const GraphSet& graphs, BatchSize size);

// Node counts are rounded up to a few capacities, so that a few recordings serve all batches.
int node_capacity(int nodes);

}  // namespace graft
