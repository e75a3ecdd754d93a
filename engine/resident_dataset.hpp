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
  std::span<const float> labels;  // a row per graph, or per node under Readout::node and root; NaN is missing
  int label_columns = 0;
  int threads = 1;  // that sample neighbourhoods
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
  dense,  // or, of sparse features, each node's span
  laplacian,
  svd,
  random_walk,
  labels
};
inline constexpr int kFields = static_cast<int>(Field::labels) + 1;

constexpr bool is_adjacency(Field field) { return field <= Field::outgoing_edges; }

// Under Readout::root the adjacency stays on the host, and the other arrays have the large graph's rows.
class ResidentDataset {
 public:
  // Throws InputError if the model was made for other features.
  ResidentDataset(const ModelConfig& config, const Examples& examples, MemoryPlan& memory);

  // Once the memory is committed.
  void upload(Backend& backend) const;

  // Without addresses or rows. An array that the model does not read has no columns.
  GatheredArray shape(Field field) const;
  const uint32_t* stored(Field field) const { return stored_[static_cast<int>(holder_of(field))].data(); }
  // Without its spans, which a batch gathers.
  SparseRows sparse_features() const;
  // Where a graph's rows start; the graph after the last is allowed.
  const PerItem<int64_t>& start(int graph) const { return starts_[graph]; }
  int node_table_rows() const { return node_starts_.back(); }
  int edge_table_rows() const { return edge_starts_.back(); }

 private:
  class Writer;

  Field holder_of(Field field) const;
  bool is_stored(Field field) const;
  void write(Field field, Writer& writer) const;
  void write_node_codes(const GraphView& graph, Writer& writer) const;
  void write_graph(Field field, const GraphView& graph, Writer& writer) const;

  Examples examples_;
  EncodingChoice encodings_;
  bool degrees_;
  Readout readout_;
  std::vector<int> node_starts_, edge_starts_;  // each column's first table row, then the table's size
  std::vector<PerItem<int64_t>> starts_;
  std::array<Buffer<uint32_t>, kFields> stored_;
  Buffer<int32_t> sparse_columns_;
  Buffer<float> sparse_values_;
};

}  // namespace graft
