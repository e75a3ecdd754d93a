// One warp's tensor-core product: sums [16, 8] += left [16, 8] * right [8, 8], fp16 factors and fp32 sums.
// With group = lane / 4 and pair = lane % 4 * 2, a lane holds
//   of left:  upper = left[group][pair, pair + 1]     lower = left[group + 8][pair, pair + 1]
//   of right: right[pair, pair + 1][group]
//   of sums:  [0, 1] = sums[group][pair, pair + 1]    [2, 3] = sums[group + 8][pair, pair + 1]
// So sums, once packed, are the left factor of a further product.
#pragma once

#include <cstdint>

#include "kernels/cuda/launch.cuh"

#ifdef GRAFT_EMULATED
#include "tests/emulator/tensor_core.hpp"
#else
#include <cuda_fp16.h>
#endif

namespace graft::cuda {

using Half = uint16_t;
// Two halves, the first in the low bits.
using HalfPair = uint32_t;

// Rounds to the nearest. A magnitude of 65520 or more becomes infinite, which loss scaling relies on.
__device__ inline HalfPair pack_halves(float first, float second) {
#ifdef GRAFT_EMULATED
  return emulator::pack_halves(first, second);
#else
  const __half2 pair = __floats2half2_rn(first, second);
  return reinterpret_cast<const HalfPair&>(pair);
#endif
}

// The whole warp calls it together.
__device__ inline void mma_16x8x8(float (&sums)[4], HalfPair left_upper, HalfPair left_lower,
                                  HalfPair right) {
#ifdef GRAFT_EMULATED
  emulator::multiply_in_warp(sums, left_upper, left_lower, right);
#else
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(left_upper), "r"(left_lower), "r"(right));
#endif
}

// Reads four 8 x 8 matrices from shared memory: row r of matrix m starts at row_start(8 * m + r), which
// is aligned to 16 bytes. A lane gets [group][pair, pair + 1] of each, or with kTransposed
// [pair, pair + 1][group]. The whole warp calls it together, and row_start must not depend on the caller.
template <bool kTransposed, typename RowStart>
__device__ void load_fragments(HalfPair (&fragments)[4], RowStart row_start) {
#ifdef GRAFT_EMULATED
  const int group = emulator::lane() / 4, pair = emulator::lane() % 4 * 2;
  const auto element = [&](int row, int column) -> HalfPair {
    const Half* start = row_start(row);
    if (reinterpret_cast<uintptr_t>(start) % 16 != 0) emulator::fail_in_kernel("a misaligned matrix row");
    return start[column];
  };
  for (int m = 0; m < 4; ++m)
    fragments[m] = kTransposed ? element(8 * m + pair, group) | element(8 * m + pair + 1, group) << 16
                               : element(8 * m + group, pair) | element(8 * m + group, pair + 1) << 16;
#else
  const unsigned lane = (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
  const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(row_start(lane)));
  if constexpr (kTransposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(fragments[0]), "=r"(fragments[1]), "=r"(fragments[2]), "=r"(fragments[3])
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(fragments[0]), "=r"(fragments[1]), "=r"(fragments[2]), "=r"(fragments[3])
                 : "r"(address)
                 : "memory");
  }
#endif
}

}  // namespace graft::cuda
