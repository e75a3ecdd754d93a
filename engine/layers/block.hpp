// One block. A Transformer's has attention, the GNN branch where it alternates or runs in parallel, and the
// FFN. A plain GNN's has that branch alone.
#pragma once

#include "engine/layers/convolution.hpp"
#include "engine/layers/self_attention.hpp"

namespace graft {

class Block {
 public:
  virtual ~Block() = default;

  // The result lasts while the next block runs.
  virtual Output forward(const Pass& pass, Input input) = 0;
  // Overwrites `input_gradient`, which may be `given`.
  virtual void backward(const Pass& pass, const float* given, float* input_gradient) const = 0;
};

std::unique_ptr<Block> make_block(Planner& planner, int depth, const BiasTables& tables);

}  // namespace graft
