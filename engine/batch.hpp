// Packs graphs end to end in a backend's memory, at addresses that stay the same from batch to batch.
// The host says where each graph goes, and gives a sampled one's edges; the backend gathers the rest from the
// resident dataset.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/sampled_graphs.hpp"

namespace graft {

// The operands that a model reads.
struct BatchView {
  PackedGraphs graphs;
  PairEncodings pairs;
  Codes node_codes;  // the categorical features, then the two degrees where the model embeds them
  Input dense, laplacian, svd, random_walk;
  SparseRows sparse;  // in place of `dense`
  Rows label_rows;
  const float* labels = nullptr;
  Rows edges;  // for a backbone, which has matrices of them
};

class Batch {
 public:
  // In training, the signs of eigenvectors and singular pairs are drawn for each graph of each step, and so
  // are neighbourhoods.
  struct Draw {
    uint64_t seed = 0;
    uint32_t step = 0;
  };

  Batch(const ModelConfig& config, const Examples& examples, BatchSize size, MemoryPlan& memory);

  const BatchLimits& limits() const { return limits_; }
  size_t upload_bytes() const {
    return std::span(slots_).size_bytes() + (sampled_ ? sampled_->upload_bytes() : 0);
  }
  double sampling_seconds() const { return sampled_ ? sampled_->seconds() : 0; }

  // Once the memory is committed.
  void upload_dataset(Backend& backend);

  // Chooses what assemble() will gather: as many of the first examples as fit, whose count it returns.
  // An example is a graph or, under Readout::root, a node.
  int select(Backend& backend, std::span<const int> examples, std::optional<Draw> draw);
  // Of the last selection. Batches of one node capacity have the same view.
  BatchView view() const;
  // Gathers the graphs, and computes the pair encodings that the model needs. Can be recorded.
  void assemble(Backend& backend) const;

 private:
  void gather(Backend& backend) const;
  void encode_pairs(Backend& backend) const;
  int defined_rows(Field field, Item row) const;
  template <typename T = int32_t>
  const T* packed(Field field) const {
    return reinterpret_cast<const T*>(packed_[static_cast<int>(field)].data());
  }

  BatchLimits limits_;
  ResidentDataset dataset_;
  std::optional<SampledGraphs> sampled_;
  bool full_batch_;  // every batch is the one graph, whose pairs are encoded once
  int capacity_ = 0;
  std::vector<BatchSlot> slots_;
  Buffer<BatchSlot> device_slots_;
  std::array<Buffer<uint32_t>, kFields> packed_;
  Buffer<int64_t> pair_offsets_;
  Buffer<uint8_t> distance_;
  Buffer<float> proximity_;
};

}  // namespace graft
