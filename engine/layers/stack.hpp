// The blocks, joined by the architecture's topology.
#pragma once

#include <vector>

#include "engine/layers/block.hpp"

namespace graft {

class BlockStack {
 public:
  // All that later blocks need of earlier ones.
  struct Carried {
    Input state;
    Input other;  // the state before (residual), the first (gcnii), or the maximum so far (jk)
  };

  // Block d is stage d + 1 of the model.
  explicit BlockStack(Planner& planner);

  int depth() const { return static_cast<int>(blocks_.size()); }
  Carried start(Input first) const { return {first, topology_ == Topology::gcnii ? first : Input{}}; }
  // Through the blocks from `begin` up to `end`.
  Carried forward(const Pass& pass, Carried carried, int begin, int end);
  Input result(const Carried& last) const { return topology_ == Topology::jk ? last.other : last.state; }
  // `gradient` comes as that of the result, and leaves as that of the first state.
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
