// From CoMPT's last state to a vector a graph: a norm, a GRU each way along the atoms, a dense layer and a
// mean.
#pragma once

#include "engine/backbones/compt_layers.hpp"

namespace graft {

class ComptReadout {
 public:
  explicit ComptReadout(Planner& planner);

  Input forward(const Pass& pass, Input state);
  void backward(const Pass& pass, const float* given, float* state_gradient) const;

 private:
  void recurrence_backward(const Pass& pass) const;

  int width_;
  NormLayer norm_;
  EpilogueLayer opening_;
  Dense gates_;
  Parameter weight_, bias_;
  Dense merge_;
  Buffer<float> opened_, start_, states_, saved_gates_, pooled_;
  struct {
    Buffer<float> atoms, states, gates, starts, hidden, earlier_states;
  } gradients_;
  Pooling to_start_, to_mean_;
  Recurrence recurrence_;
};

}  // namespace graft
