// Packs graphs end to end in a backend's memory, at addresses that stay the same from batch to batch.
// The host says only where each graph goes; the backend gathers it from the resident dataset.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/resident_dataset.hpp"

namespace graft {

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
  size_t upload_bytes() const { return std::span(slots_).size_bytes(); }

  // Once the memory is committed.
  void upload_dataset(Backend& backend) const { dataset_.upload(backend); }

  // Chooses the graphs that assemble() will gather.
  void select(Backend& backend, std::span<const int> graphs, std::optional<SignDraw> signs);
  // Of the last selection. Batches of one node capacity have the same view.
  BatchView view() const;
  // Gathers the graphs, and computes the pair encodings that the model needs. Can be recorded.
  void assemble(Backend& backend) const;

 private:
  int defined_rows(Field field, Item row) const;
  template <typename T = int32_t>
  const T* packed(Field field) const {
    return reinterpret_cast<const T*>(packed_[static_cast<int>(field)].data());
  }

  BatchLimits limits_;
  ResidentDataset dataset_;
  int capacity_ = 0;
  std::vector<BatchSlot> slots_;
  Buffer<BatchSlot> device_slots_;
  std::array<Buffer<uint32_t>, kFields> packed_;
  Buffer<int64_t> pair_offsets_;
  Buffer<uint8_t> distance_;
  Buffer<float> proximity_;
};

}  // namespace graft
