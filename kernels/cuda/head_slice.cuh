// One head of one row, across a warp: each lane has up to two of its columns. blockIdx.y is the head.
#pragma once

#include "kernels/cuda/teams.cuh"
#include "kernels/graph_ops.hpp"

namespace graft::cuda {

using HeadSlice = Pack<kMaxHeadWidth / kWarp>;

inline LaunchShape by_heads(int rows, int heads, int replicas = 1) {
  LaunchShape shape = by_rows(rows, kWarp, 1, replicas);
  shape.grid.y = heads;
  return shape;
}

__device__ inline HeadSlice load_slice(const float* head, int width) {
  const int lane = threadIdx.x;
  return {lane < width ? head[lane] : 0, lane + kWarp < width ? head[lane + kWarp] : 0};
}

__device__ inline void store_slice(float* head, int width, HeadSlice slice) {
  const int lane = threadIdx.x;
  if (lane < width) head[lane] = slice[0];
  if (lane + kWarp < width) head[lane + kWarp] = slice[1];
}

// The whole warp calls it, and each lane gets the product.
__device__ inline float dot(HeadSlice first, HeadSlice second) {
  return lane_sum((first * second).sum(), kWarp);
}

}  // namespace graft::cuda
