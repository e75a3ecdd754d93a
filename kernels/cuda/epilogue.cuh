// The elementwise parts of an epilogue, for its own kernels and for the fused linear ones.
#pragma once

#include "kernels/cuda/quad.cuh"
#include "kernels/cuda/reductions.cuh"
#include "kernels/dense_ops.hpp"
#include "kernels/philox.hpp"

namespace graft::cuda {

// Replaces `values` by their activations, and returns the slopes. Not for Activation::none.
template <int V>
__device__ Pack<V> activate(Activation activation, Pack<V>& values) {
  constexpr float kRootTwoOverPi = 0.7978845608028654F, kCubic = 0.044715F;
  Pack<V> slopes;
  if (activation == Activation::relu) {
#pragma unroll
    for (int i = 0; i < V; ++i) {
      slopes[i] = values[i] > 0 ? 1.0F : 0.0F;
      values[i] = values[i] < 0 ? 0.0F : values[i];
    }
    return slopes;
  }
  if (activation == Activation::mish) {
#pragma unroll
    for (int i = 0; i < V; ++i) {
      // With e = exp x, tanh(log(1 + e)) is n / (n + 2) for n = e (e + 2).
      const float x = values[i], power = __expf(fminf(x, kMishSaturation)), grown = power * (power + 2);
      const float share = __fdividef(1, grown + 2), gate = grown * share;
      values[i] = x * gate;
      slopes[i] = gate + 4 * x * share * power * (share * (power + 1));
    }
    return slopes;
  }
#pragma unroll
  for (int i = 0; i < V; ++i) {
    const float x = values[i], tangent = tanhf(kRootTwoOverPi * x * (1 + kCubic * x * x));
    const float gate = 0.5F * (1 + tangent);
    values[i] = x * gate;
    slopes[i] = gate + x * gate * (1 - tangent) * kRootTwoOverPi * (1 + 3 * kCubic * x * x);
  }
  return slopes;
}

// Dropout's factors for a thread's quads, which lie in one column. Two adjacent lanes span a block of draws,
// so each draws for every other row, and they trade. The whole warp constructs it, with `column` a multiple
// of 8 in even lanes and 4 more in odd ones.
template <int kQuads>
class QuadDropout {
 public:
  __device__ QuadDropout(const Dropout& dropout, int first_row, int row_step, int column) {
    if (dropout.rate == 0) return;
    const uint32_t odd = threadIdx.x % 2, threshold = dropout_threshold(dropout.rate);
    uint32_t drawn = 0;  // a byte per row
#pragma unroll
    for (int i = 0; i < kQuads; i += 2) {
      const PhiloxBlock block =
          draw_block(dropout.random, first_row + row_step * (i + odd), column / kDropoutDrawsPerBlock);
#pragma unroll
      for (int j = 0; j < kDropoutDrawsPerBlock; ++j)
        drawn |= dropout_draw(block, j) < threshold ? 1U << (8 * i + j) : 0U;
    }
    drawn <<= 8 * odd;
    dropped_ = (drawn | __shfl_xor_sync(kAllLanes, drawn, 1)) >> 4 * odd;
    scale_ = dropout_scale(dropout.rate);
  }

  __device__ Quad operator[](int quad) const {
    Quad factors;
#pragma unroll
    for (int j = 0; j < 4; ++j) factors[j] = dropped_ & 1U << (8 * quad + j) ? 0.0F : scale_;
    return factors;
  }

 private:
  uint32_t dropped_ = 0;
  float scale_ = 1;
};

}  // namespace graft::cuda
