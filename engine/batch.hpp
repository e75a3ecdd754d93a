// Packs graphs end to end in a backend's memory, at addresses that stay the same from batch to batch.
#pragma once

#include <optional>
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

// Bounds on any batch of distinct graphs.
struct BatchLimits {
  int graphs = 0;
  int nodes = 0;  // a capacity
  int edges = 0;
  int undirected_entries = 0;
  int largest_graph = 0;
  int64_t pairs = 0;
};

// Throws InputError where a batch could pass 2^24 nodes or edges.
BatchLimits batch_limits(const GraphSet& graphs, int batch_size);

// Node counts are rounded up to a few capacities, so that a few recordings serve all batches.
int node_capacity(int nodes);

// The operands that a model reads.
struct BatchView {
  PackedGraphs graphs;
  PairEncodings pairs;
  Codes node_codes;  // the categorical features, then the two degrees where the model embeds them
  Input dense, laplacian, svd, random_walk;
  Rows label_rows;
  const float* labels = nullptr;
};

class Batch {
 public:
  // In training, the signs of eigenvectors and singular pairs are drawn for each graph of each step.
  struct SignDraw {
    uint64_t seed = 0;
    uint32_t step = 0;
  };

  Batch(const ModelConfig& config, const Examples& examples, int batch_size, MemoryPlan& memory);

  const BatchLimits& limits() const { return limits_; }
  size_t upload_bytes() const { return upload_bytes_; }

  void load(Backend& backend, std::span<const int> graphs, std::optional<SignDraw> signs);
  // Of the last load. Batches of one node capacity have the same view.
  BatchView view() const;
  // Computes the pair encodings that the model needs. Can be recorded.
  void encode_pairs(Backend& backend) const;

 private:
  // An array that is built on the host and then uploaded.
  template <typename T>
  struct Staged {
    Buffer<T> device;
    std::vector<T> host;
  };
  struct StagedCsr {
    Staged<int32_t> row_offsets, neighbours;

    void append(const AdjacencyView& adjacency, int first_node);
    Csr view() const { return {row_offsets.device.data(), neighbours.device.data()}; }
  };

  void for_each_array(const auto& visit);
  void append(int graph, uint32_t flipped_signs);
  void append_codes(const GraphView& graph);
  void pad();

  Examples examples_;
  BatchLimits limits_;
  EncodingChoice encodings_;
  bool degrees_, node_labels_;
  std::vector<int> node_starts_, edge_starts_;  // each column's first table row, then the table's size
  size_t upload_bytes_ = 0;
  int capacity_ = 0;

  Staged<int32_t> counts_;  // of nodes and of graphs
  Staged<int32_t> node_offsets_, node_graph_, outgoing_edges_, node_codes_, edge_codes_;
  Staged<int64_t> pair_offsets_;
  StagedCsr incoming_, outgoing_, undirected_;
  Staged<float> dense_, laplacian_, svd_, random_walk_, labels_;
  Buffer<uint8_t> distance_;
  Buffer<float> proximity_;
};

}  // namespace graft
