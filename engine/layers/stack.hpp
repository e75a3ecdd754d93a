// The blocks, joined by the architecture's topology.
#pragma once

#include <vector>

#include "engine/layers/block.hpp"

namespace graft {

class BlockStack {
 public:
  explicit BlockStack(Planner& planner);

  Input forward(const Pass& pass, Input first);
  // `gradient` comes as that of the result, and leaves as that of `first`.
  void backward(const Pass& pass, float* gradient) const;

 private:
  void blend(const Pass& pass, float first_weight, Input first, float second_weight, Input second,
             Output result) const;
  Maximum maximum(const Pass& pass, int depth, Input state) const;

  void backward_residual(const Pass& pass, float* gradient) const;
  void backward_gcnii(const Pass& pass, float* gradient) const;
  void backward_jk(const Pass& pass, float* gradient) const;

  Topology topology_;
  int width_;
  std::vector<std::unique_ptr<Block>> blocks_;
  std::vector<Buffer<float>> summed_inputs_;  // residual: of each block after the first
  Buffer<float> best_;                        // jk
  Buffer<uint8_t> saved_winners_;
  Buffer<float> held_gradients_[2];
};

}  // namespace graft
