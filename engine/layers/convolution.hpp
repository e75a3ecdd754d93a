// The GNN branch: residual + dropout(relu(conv(input))), where conv equals PyG's layer of that name.
#pragma once

#include <memory>
#include <string>

#include "engine/layers/pass.hpp"

namespace graft {

class Convolution {
 public:
  virtual ~Convolution() = default;

  virtual Output forward(const Pass& pass, Input input, Input residual) = 0;
  // Adds to `input_gradient`, which may be `given`. The residual's gradient is `given` itself.
  virtual void backward(const Pass& pass, const float* given, float* input_gradient) const = 0;
};

// The architecture's GNN, or null where it has none. `role` is that of its result.
std::unique_ptr<Convolution> make_convolution(Planner& planner, const std::string& name,
                                              const std::string& role = "gnn");

}  // namespace graft
