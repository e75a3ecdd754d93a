// Dropout's factors for one block of draws, laid out as kernels/philox.hpp defines.
#pragma once

#include "kernels/cuda/launch.cuh"
#include "kernels/philox.hpp"

namespace graft::cuda {

// Holds the decisions as bits, since indexing the draws at run time would put them in local memory.
class DropoutFactors {
 public:
  __device__ DropoutFactors(const Dropout& dropout, uint32_t row, int column) {
    if (dropout.rate == 0) return;
    const PhiloxBlock block = draw_block(dropout.random, row, column / kDropoutDrawsPerBlock);
    const uint32_t threshold = dropout_threshold(dropout.rate);
#pragma unroll
    for (int i = 0; i < kDropoutDrawsPerBlock; ++i)
      dropped_ |= dropout_draw(block, i) < threshold ? 1U << i : 0U;
    scale_ = dropout_scale(dropout.rate);
  }

  // From another's dropped().
  __device__ DropoutFactors(float rate, uint32_t dropped) : dropped_(dropped), scale_(dropout_scale(rate)) {}

  __device__ uint32_t dropped() const { return dropped_; }  // a bit per draw
  // `column` shares its block with the constructor's.
  __device__ float operator[](unsigned column) const {
    return (dropped_ >> (column % kDropoutDrawsPerBlock)) & 1U ? 0.0F : scale_;
  }

 private:
  uint32_t dropped_ = 0;
  float scale_ = 1;
};

}  // namespace graft::cuda
