// One head's slice of a row, held by one thread. D is the head width, which then lives in registers;
// kAnyWidth reads the width at run time and lives in local memory.
#pragma once

#include "kernels/cuda/pack.cuh"
#include "kernels/graph_ops.hpp"

namespace graft::cuda {

inline constexpr int kAnyWidth = 0;

template <int D>
class HeadVector {
 public:
  static constexpr int kPack = D == kAnyWidth || D % 2 != 0 ? 1 : D % 4 != 0 ? 2 : 4;

  // Zeros, or a copy of `row`.
  __device__ explicit HeadVector(int width) : width_(width) {
    for_each_pack([&](int i) { packs_[i] = {}; });
  }
  __device__ HeadVector(int width, const float* row) : width_(width) {
    for_each_pack([&](int i) { packs_[i] = load<kPack>(row + i * kPack); });
  }

  __device__ float dot(const float* row) const {
    Pack<kPack> sums{};
    for_each_pack([&](int i) { sums += packs_[i] * load<kPack>(row + i * kPack); });
    return sums.sum();
  }
  __device__ void add(float factor, const float* row) {
    for_each_pack([&](int i) { packs_[i] += factor * load<kPack>(row + i * kPack); });
  }
  __device__ void scale(float factor) {
    for_each_pack([&](int i) { packs_[i] = factor * packs_[i]; });
  }
  __device__ void write(float factor, float* row) const {
    for_each_pack([&](int i) { store(row + i * kPack, factor * packs_[i]); });
  }

 private:
  template <typename Visit>
  __device__ void for_each_pack(Visit visit) const {
    if constexpr (D == kAnyWidth) {
#pragma unroll 1
      for (int i = 0; i < width_; ++i) visit(i);
    } else {
#pragma unroll
      for (int i = 0; i < D / kPack; ++i) visit(i);
    }
  }

  Pack<kPack> packs_[(D == kAnyWidth ? kMaxHeadWidth : D) / kPack];
  int width_;
};

// Calls run.template operator()<D>() with the D that suits this head width and these operands.
template <typename Run, typename... Operands>
void with_head_width(int head_width, Run run, const Operands&... operands) {
  if (head_width > kMaxHeadWidth)
    throw std::invalid_argument("a head can be at most " + std::to_string(kMaxHeadWidth) + " wide");
  if (head_width == 5)
    run.template operator()<5>();
  else if (head_width == 10 && (is_aligned(HeadVector<10>::kPack, operands) && ...))
    run.template operator()<10>();
  else if (head_width == 16 && (is_aligned(HeadVector<16>::kPack, operands) && ...))
    run.template operator()<16>();
  else
    run.template operator()<kAnyWidth>();
}

}  // namespace graft::cuda
