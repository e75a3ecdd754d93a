// The readout and the two linear layers after it.
#pragma once

#include "engine/layers/dense.hpp"

namespace graft {

class Head {
 public:
  explicit Head(Planner& planner);

  Input forward(const Pass& pass, Input states);
  Input embedding() const { return hidden_.input(); }
  // Overwrites `state_gradient`, which is optional.
  void backward(const Pass& pass, const float* given, float* state_gradient) const;

 private:
  Readout readout_;
  int rows_, width_;
  Dense hidden_, last_;
  Buffer<float> pooled_, pooled_gradient_, hidden_gradient_;
  Pooling pooling_;
};

}  // namespace graft
