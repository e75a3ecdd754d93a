// The graph Transformer: its layers in order, and in reverse. It owns no weights; a pass brings them.
// Its stages are the input with any GNN before the blocks, then each block, and then the head.
#pragma once

#include "engine/layers/head.hpp"
#include "engine/layers/input.hpp"
#include "engine/layers/stack.hpp"

namespace graft {

class Model {
 public:
  Model(const ModelConfig& config, const DropoutRates& dropout, const PassLimits& limits, MemoryPlan& memory);

  const ParameterLayout& parameters() const { return parameters_; }
  // What the model's operations ask of a backend.
  const Workload& workload() const { return workload_; }

  // Returns [label rows, outputs] for each replica.
  Input forward(const Pass& pass);
  // Follows forward in the same pass, once output_gradient() is filled. Adds to the pass's gradients: all of
  // them or, in a layerwise pass, the head's.
  void backward(const Pass& pass) const;
  float* output_gradient() const { return output_gradient_.data(); }

  // Runs one replica's stages before `stage`, and keeps what passes that start there need.
  void hold(const Pass& pass, int stage);
  // Once a step, before its passes.
  void draw_dropout(const Pass& pass) const;

 private:
  struct Layers {
    explicit Layers(Planner& planner);

    InputLayer input;
    std::unique_ptr<Convolution> before;
    BlockStack stack;
    Head head;
  };

  BlockStack::Carried start(const Pass& pass);

  int width_;
  ParameterLayout parameters_;
  std::unique_ptr<Layers> layers_;
  Buffer<float> output_gradient_, state_gradient_, held_state_, held_other_;
  BlockStack::Carried held_;
  std::vector<DropoutSite> drawn_sites_;
  Workload workload_;
};

ParameterLayout parameters_of(const ModelConfig& config);

}  // namespace graft
