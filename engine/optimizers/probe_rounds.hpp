// The probes of one estimate: cut into chunks that do not depend on the ranks, dealt round them, and their
// losses exchanged. So any number of ranks computes the same bits.
#pragma once

#include "engine/objective.hpp"

namespace graft {

class ProbeRounds {
 public:
  // Probes come in series, and no chunk spans two.
  struct Chunk {
    int series = 0;
    int first_probe = 0;  // within it
    int replicas = 0;
    bool opens_series = false;  // for this rank
    double* losses = nullptr;
  };
  using Evaluate = std::function<void(const Chunk&)>;

  ProbeRounds(const std::vector<int>& series_sizes, int losses_per_probe, const OptimizerOptions& options,
              MemoryPlan& memory);

  int64_t probes() const { return starts_.back(); }
  // Whether run() can be part of a longer recording.
  bool is_recordable() const { return !ranks_ && is_short(); }
  // [probes, losses_per_probe]
  const double* losses(int series) const { return losses_.data() + starts_[series] * losses_per_probe_; }

  void run(Objective& objective, const Evaluate& evaluate) const;
  // Predicts run()'s seconds from a chunk of each series, and leaves finite losses.
  double rehearse(Objective& objective, const Evaluate& evaluate) const;

 private:
  bool is_short() const;
  void for_own_chunks(const Evaluate& visit) const;
  size_t bytes() const { return probes() * losses_per_probe_ * sizeof(double); }

  std::vector<int64_t> starts_{0};
  int losses_per_probe_, chunk_;
  Ranks* ranks_;
  Buffer<double> losses_;
  mutable std::vector<double> exchanged_;
};

}  // namespace graft
