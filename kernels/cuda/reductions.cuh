// Sums in a fixed order: across lanes, across a block, and across the partial sums that blocks leave.
#pragma once

#include <cstdint>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/queue.hpp"

namespace graft::cuda {

inline constexpr int kWarp = 32;
inline constexpr int kBlockThreads = 256;
// Blocks that fill a Turing multiprocessor. As a launch bound, it stops newer targets spilling to fit more.
inline constexpr int kResidentBlocks = 4;
inline constexpr unsigned kAllLanes = 0xFFFFFFFF;

// Over each run of `lanes` lanes, a power of two. The whole warp calls it, and each lane gets its run's sum.
template <typename T>
__device__ T lane_sum(T value, int lanes) {
  for (int distance = lanes / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(kAllLanes, value, distance);
  return value;
}

__device__ inline float lane_maximum(float value, int lanes) {
  for (int distance = lanes / 2; distance > 0; distance /= 2)
    value = fmaxf(value, __shfl_xor_sync(kAllLanes, value, distance));
  return value;
}

inline constexpr size_t kBlockSumBytes = kBlockThreads / kWarp * sizeof(double);

// Over a one-dimensional block of kBlockThreads, using kBlockSumBytes of shared memory. All get the sum.
__device__ inline double block_sum(double value) {
  auto* warp_sums = shared_memory<double>();
  value = lane_sum(value, kWarp);
  if (threadIdx.x % kWarp == 0) warp_sums[threadIdx.x / kWarp] = value;
  __syncthreads();
  double total = 0;
  for (int warp = 0; warp < kBlockThreads / kWarp; ++warp) total += warp_sums[warp];
  __syncthreads();
  return total;
}

// `data` is [count, size()]. The columns belong to up to four parameters, end to end.
struct PartialSums {
  struct Target {
    float* gradient = nullptr;  // where null, its columns are not read
    int64_t size = 0;
  };
  float* data = nullptr;
  int count = 0;
  Target first, second, third, fourth;

  __host__ __device__ int64_t size() const { return first.size + second.size + third.size + fourth.size; }
};

// Memory for `partials.data`: in the arena of deferred sums if that has room, and otherwise in the queue's
// scratch, which must allow for it. add_partial_sums() must follow.
float* take_partial_sums(Queue& queue, const PartialSums& partials);
// Adds each column's sum to its target: now, or as Backend::defer_sums ends.
void add_partial_sums(const Queue& queue, const PartialSums& partials);

}  // namespace graft::cuda
