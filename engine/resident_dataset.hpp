// A dataset's graphs, encodings and labels in a backend's memory, as the arrays that batches gather from.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "engine/memory_plan.hpp"
#include "engine/model_config.hpp"

namespace graft {

// What batches are drawn from. It must outlive them.
struct Examples {
  const GraphSet* graphs = nullptr;
  const NodeEncodings* encodings = nullptr;
  std::span<const float> labels;  // a row per graph, or per node under Readout::node; NaN is missing
  int label_columns = 0;
};

// The arrays of a batch. kernels/operands.hpp defines those of the graphs.
enum class Field {
  node_offsets,
  node_graph,
  incoming_offsets,
  incoming,
  outgoing_offsets,
  outgoing,
  undirected_offsets,
  undirected,
  outgoing_edges,
  node_codes,
  edge_codes,
  dense,
  laplacian,
  svd,
  random_walk,
  labels
};
inline constexpr int kFields = static_cast<int>(Field::labels) + 1;

class ResidentDataset {
 public:
  // Throws InputError if the model was made for other features.
  ResidentDataset(const ModelConfig& config, const Examples& examples, MemoryPlan& memory);

  // Once the memory is committed.
  void upload(Backend& backend) const;

  // Without addresses or rows. An array that the model does not read has no columns.
  GatheredArray shape(Field field) const;
  const uint32_t* stored(Field field) const { return stored_[static_cast<int>(field)].data(); }
  // Where a graph's rows start; the graph after the last is allowed.
  const PerItem<int64_t>& start(int graph) const { return starts_[graph]; }
  int node_table_rows() const { return node_starts_.back(); }
  int edge_table_rows() const { return edge_starts_.back(); }

 private:
  void append(Field field, int graph, std::vector<uint32_t>& words) const;
  void append_node_codes(const GraphView& graph, std::vector<uint32_t>& words) const;

  Examples examples_;
  EncodingChoice encodings_;
  bool degrees_, node_labels_;
  std::vector<int> node_starts_, edge_starts_;  // each column's first table row, then the table's size
  std::vector<PerItem<int64_t>> starts_;
  std::array<Buffer<uint32_t>, kFields> stored_;
};

}  // namespace graft
