// A layer's result, as a place where probes of activations enter and a gradient is estimated.
#pragma once

#include <optional>
#include <utility>

#include "engine/layers/pass.hpp"

namespace graft {

class JitterSite {
 public:
  // Of the layer whose parameters are the latest, from `first` on.
  JitterSite(Planner& planner, int width, Parameter first)
      : width_(width), site_(planner.jitter_site()), first_(first.offset), end_(planner.parameters.size()) {
    if (planner.limits.layerwise) gradient_ = planner.single("estimate", planner.node_matrix(width));
  }

  // For a layer that also reads `size` weights from before its own.
  void include(Parameter shared, int64_t size) { shared_ = {shared.offset, shared.offset + size}; }

  // Follows the layer's forward. In a layerwise pass it returns the result's gradient, and otherwise null.
  const float* visit(const Pass& pass, Output result) const {
    const Jittering* jitter = pass.jitter;
    if (!jitter) return nullptr;
    if (!jitter->trains(first_, end_) && !(shared_ && jitter->trains(shared_->first, shared_->second)))
      return nullptr;
    const RandomSite random{pass.seed, site_, pass.state};
    if (!pass.gradients) {
      pass.backend.jitter(
          {pass.nodes(), pass.replicas, width_, jitter->first_probe, jitter->sides, random, result});
      return nullptr;
    }
    pass.backend.estimate_jitter({pass.batch.graphs, width_, jitter->directions, jitter->sides, random,
                                  jitter->shares, jitter->center_shares, gradient_.data()});
    return gradient_.data();
  }

 private:
  int width_;
  uint32_t site_;
  int64_t first_, end_;
  std::optional<std::pair<int64_t, int64_t>> shared_;
  Buffer<float> gradient_;
};

}  // namespace graft
