// GROVER's dyMPN: m = h, and then a drawn number of times m = dropout(relu(h + W sum(m))).
#pragma once

#include "engine/layers/dense.hpp"

namespace graft {

class MessageNetwork {
 public:
  MessageNetwork(Planner& planner, const std::string& name, Route route);

  // `counts` are its DepthDraws. The result lasts until another network's forward.
  EitherInput forward(const Pass& pass, Input first, const int32_t* counts);
  // Spoils `given`, and adds to `first_gradient`.
  void backward(const Pass& pass, float* given, float* first_gradient) const;

 private:
  struct Step {
    Dense dense;
    Buffer<float> sums;
    Messages messages;
  };

  int width_;
  Route route_;
  std::vector<Step> steps_;
  Buffer<float> sums_gradient_;
  Rows rows_;
  size_t first_step_ = 0;
};

}  // namespace graft
