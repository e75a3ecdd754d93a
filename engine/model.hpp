// The graph Transformer: its layers in order, and in reverse. It owns no weights; a pass brings them.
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
  // Follows forward in the same pass, once output_gradient() is filled. Adds to the pass's gradients.
  void backward(const Pass& pass) const;
  float* output_gradient() const { return output_gradient_.data(); }

 private:
  struct Layers {
    explicit Layers(Planner& planner);

    InputLayer input;
    std::unique_ptr<Convolution> before;
    BlockStack stack;
    Head head;
  };

  ParameterLayout parameters_;
  std::unique_ptr<Layers> layers_;
  Buffer<float> output_gradient_, state_gradient_;
  Workload workload_;
};

ParameterLayout parameters_of(const ModelConfig& config);

}  // namespace graft
