// One forward pass, and its backward if it has one. A layer keeps the arguments of its last forward
// call, since the backend's backward takes them again.
#pragma once

#include "engine/layers/planner.hpp"

namespace graft {

// A pass with this either jitters its layers' results or, if it has gradients, is layerwise: each layer
// estimates its result's gradient from the probes' shares, and adds its own weights' gradients.
struct Jittering {
  Sides sides;
  int directions = 0;
  int first_probe = 0;
  const double* shares = nullptr;
  const double* center_shares = nullptr;
  // Whether any weight from one offset up to another is trained. A layer with none takes no part.
  std::function<bool(int64_t, int64_t)> trains;
  int first_stage = 0;  // that has one
};

struct Pass {
  Backend& backend;
  BatchView batch;
  Input weights;  // the flat buffer of each replica
  int replicas = 1;
  float* gradients = nullptr;        // null in a forward-only pass
  const StepState* state = nullptr;  // null turns dropout off
  uint64_t seed = 0;
  Precision precision = Precision::fp32;
  const Jittering* jitter = nullptr;
  int first_stage = 0;  // a later one starts from what Model::hold() left

  Rows nodes() const { return batch.graphs.nodes; }
  Input weight(Parameter parameter) const {
    return parameter ? Input{weights.data + parameter.offset, weights.stride} : Input{};
  }
  float* gradient(Parameter parameter) const { return parameter ? gradients + parameter.offset : nullptr; }
  Dropout dropout(DropoutSite at) const {
    return state ? Dropout{at.rate, {seed, at.site, state}, at.drawn.data()} : Dropout{};
  }

  template <typename T>
  T* saved(const Buffer<T>& buffer) const {
    return gradients ? buffer.data() : nullptr;
  }
};

}  // namespace graft
