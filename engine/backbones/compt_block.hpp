// With n = N(h): a = n + N(mish(Lin(attention))), and the next h is n + a + N(mish(Lin(a))).
#pragma once

#include "engine/backbones/compt_layers.hpp"

namespace graft {

class ComptBlock {
 public:
  ComptBlock(Planner& atoms, Planner& bonds, const std::string& name, Parameter bond_weight);

  Input forward(const Pass& pass, const BondInputs& bonds, Input state);
  // `gradient` comes as that of the result, and leaves as that of the state.
  void backward(const Pass& pass, float* gradient) const;

 private:
  int width_;
  NormLayer first_norm_, attended_norm_, last_norm_;
  Parameter decay_;
  Dense query_;
  BondKeys keys_;
  Dense value_, out_, ffn_;
  Buffer<float> attended_, saved_shares_;
  Buffer<AtomWeights> saved_atoms_;
  struct {
    Buffer<float> sum, branch, attended, query, value, keys;
  } gradients_;
  BondAttention attention_;
};

}  // namespace graft
