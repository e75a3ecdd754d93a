// A batch's neighbourhoods, sampled on the host and uploaded in the form of a resident dataset's adjacency.
// Their features stay on the device, and are picked by node number.
#pragma once

#include "engine/batch_limits.hpp"
#include "engine/resident_dataset.hpp"

namespace graft {

class SampledGraphs {
 public:
  SampledGraphs(const GraphView& graph, const Sampling& sampling, const BatchLimits& limits, int threads,
                MemoryPlan& memory);

  // Samples a few more of the roots, after the `done` first, and returns how many are then done. So a batch
  // that fills early wastes little. The result does not depend on the threads.
  int sample(std::span<const int> roots, int done, const SampleKey& key);
  // Where a sampled graph's rows start; the graph after the last is allowed.
  const PerItem<int64_t>& start(int graph) const { return starts_[graph]; }
  // The first `count`, which the limits must admit.
  void upload(Backend& backend, int count);

  // Makes the array read what upload() wrote.
  void redirect(Field field, GatheredArray& array) const;
  size_t upload_bytes() const { return upload_bytes_; }
  double seconds() const { return seconds_; }  // of sampling, in all

 private:
  using Part = std::function<std::span<const int32_t>(const Neighbourhood&)>;
  struct Staged {
    Part part;
    Buffer<int32_t> words;
  };

  bool symmetric_;
  std::vector<NeighbourhoodSampler> samplers_;  // one for each thread
  std::vector<Neighbourhood> graphs_;
  std::vector<PerItem<int64_t>> starts_;
  std::vector<Staged> staged_;
  std::array<Buffer<int32_t>, kFields> adjacency_;
  PerItem<Buffer<int32_t>> picks_;
  std::vector<int32_t> words_;
  size_t upload_bytes_ = 0;
  double seconds_ = 0;
};

}  // namespace graft
