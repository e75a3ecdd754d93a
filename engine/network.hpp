// A model's layers, in order and in reverse. They are divided into stages, of which the last is the head.
#pragma once

#include "engine/layers/pass.hpp"

namespace graft {

class Network {
 public:
  virtual ~Network() = default;

  // Once the memory is committed.
  virtual void reset(Backend& /*backend*/) const {}
  // Returns [label rows, views, outputs] for each replica.
  virtual Input forward(const Pass& pass) = 0;
  // What the head read in the last forward pass: [label rows, width] for each view.
  virtual std::vector<Input> embeddings() const = 0;
  // Follows forward in the same pass. Adds to the pass's gradients: all of them or, in a layerwise pass, the
  // head's.
  virtual void backward(const Pass& pass, const float* given) const = 0;
  // Runs one replica's stages before `stage`, and keeps what passes that start there need.
  virtual void hold(const Pass& pass, int stage) = 0;
  // The bounds that depend on its layers.
  virtual Workload workload(const ModelConfig& config, const BatchLimits& batch) const = 0;
};

std::unique_ptr<Network> make_transformer(Planner& planner);
std::unique_ptr<Network> make_grover(Planner& planner);
std::unique_ptr<Network> make_compt(Planner& planner);

}  // namespace graft
