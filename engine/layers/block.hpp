// One Transformer block: attention, the GNN branch where it alternates or runs in parallel, and the FFN.
#pragma once

#include "engine/layers/convolution.hpp"
#include "engine/layers/self_attention.hpp"

namespace graft {

class Block {
 public:
  // A block's result lasts while the next block runs.
  Block(Planner& planner, int depth, const BiasTables& tables);

  Output forward(const Pass& pass, Input input);
  // Overwrites `input_gradient`, which may be `given`.
  void backward(const Pass& pass, const float* given, float* input_gradient) const;

 private:
  Block(Planner& planner, int depth, const BiasTables& tables, const std::string& name,
        const ModelSize& size);

  bool parallel_;
  SelfAttention attention_;
  std::unique_ptr<Convolution> convolution_;
  Dense ffn1_, ffn2_;
  Buffer<float> middle_gradient_, hidden_gradient_;
};

}  // namespace graft
