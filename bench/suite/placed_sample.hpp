// A sample as one batch in a backend's memory, and as the formulas see it on the host.
#pragma once

#include "bench/suite/arrays.hpp"
#include "bench/suite/samples.hpp"
#include "engine/batch.hpp"

namespace graft::bench {

// A node, numbered within its graph.
struct HostNode {
  // The rows of the edge table that the edge from the node's `place`th source adds.
  std::vector<int> edge_rows(int place) const;
  // Its row of each pair encoding, as kernels/graph_ops.hpp defines them; the second is [power, key].
  std::vector<int> distances() const;
  std::vector<double> proximities() const;

  GraphView graph;
  int number = 0;
  int64_t first_pair = 0;  // of its graph
};

class PlacedSample {
 public:
  // With the pair encodings that the architecture's attention needs. It reserves `workload`, to which it adds
  // the batch's sizes. Throws DoesNotFit.
  PlacedSample(Backend& backend, const Sample& sample, const Architecture& architecture, Workload workload);

  const BatchView& view() const { return view_; }
  int nodes() const { return static_cast<int>(sample_.graphs.nodes()); }
  HostNode node(int row) const;
  int busiest_node() const;     // of the highest degree
  int node_of_largest() const;  // the last of the largest graph

  // A row per node.
  Operand& matrix(Arrays& arrays, int width, Grid grid = {}) const {
    return arrays.operand(int64_t{nodes()} * width, int64_t{view_.graphs.nodes.capacity} * width, 1, grid);
  }

 private:
  const Sample& sample_;
  std::vector<int64_t> first_nodes_, first_pairs_;
  NodeEncodings no_encodings_;
  MemoryPlan memory_;
  Batch batch_;
  BatchView view_;
};

}  // namespace graft::bench
