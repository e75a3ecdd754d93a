// GROVER's LN(outer * the row's tokens, each times inner). Nothing lies between the two weights, so they are
// multiplied first, which spares a product for every token.
#pragma once

#include "engine/layers/dense.hpp"

namespace graft {

class TokenMerger {
 public:
  TokenMerger(Planner& rows, const std::string& view);

  void reset(Backend& backend) const;
  Output forward(const Pass& rows, Input tokens);
  // The second must follow the end of any Backend::defer_sums that the first is in.
  void backward(const Pass& pass, const float* given, float* token_gradient) const;
  void backward_to_weights(const Pass& pass) const;

 private:
  int32_t width_, token_width_;
  Parameter inner_, outer_;
  EpilogueLayer norm_;
  JitterSite site_;
  Buffer<int32_t> count_;
  Buffer<float> product_, product_gradient_, result_;
  Linear of_weights_, of_tokens_;
};

}  // namespace graft
