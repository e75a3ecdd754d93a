// A block's first half: norm(x + dropout(multi-head attention(top-K of x))).
#pragma once

#include <string>

#include "engine/layers/dense.hpp"

namespace graft {

// The parameters of the one attention bias that all blocks share.
class BiasTables {
 public:
  explicit BiasTables(Planner& planner);

  AttentionBias operands(const Pass& pass) const;
  AttentionGradients gradients(const Pass& pass, const float* given, float* qkv) const;

 private:
  Parameter distances_, proximities_, edges_;
  int mask_hops_ = kNoMask;
};

class SelfAttention {
 public:
  SelfAttention(Planner& planner, const std::string& block, const BiasTables& tables);

  Input forward(const Pass& pass, Input input);
  // Overwrites `input_gradient`.
  void backward(const Pass& pass, const float* given, float* input_gradient) const;

 private:
  Input sparsified(const Pass& pass, Input input);

  ModelSize size_;
  int mixed_width_;
  BiasTables tables_;
  Dense qkv_, out_;
  DropoutSite dropout_;
  Buffer<float> mixed_, saved_log_sum_, mixed_gradient_, qkv_gradient_;
  Attention op_;
  Buffer<float> top_, top_gradient_;
  Buffer<uint8_t> saved_kept_;
  TopK top_k_;
};

}  // namespace graft
