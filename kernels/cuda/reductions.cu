// The last stage of every parameter gradient. Lanes take adjacent columns; warps share out the rows.
#include "kernels/cuda/reductions.cuh"

#include <algorithm>

#include "kernels/cuda/queue.hpp"

namespace graft::cuda {
namespace {

constexpr int kMaxWarps = 32;
constexpr int kRowsPerWarp = 8;

__device__ float* target_of(const PartialSums& partials, int64_t column) {
  PartialSums::Target target = partials.first;
  if (column >= target.size) {
    column -= target.size;
    target = partials.second;
    if (column >= target.size) {
      column -= target.size;
      target = partials.third;
    }
  }
  return target.gradient && column < target.size ? target.gradient + column : nullptr;
}

__global__ void __launch_bounds__(kWarp* kMaxWarps) add_partial_sums_kernel(PartialSums partials) {
  const int64_t column = int64_t{blockIdx.x} * kWarp + threadIdx.x;
  const int warps = blockDim.y;
  float* target = target_of(partials, column);
  float sum = 0;
  if (target)
    for (int row = threadIdx.y; row < partials.count; row += warps)
      sum += partials.data[row * partials.size() + column];

  float* warp_sums = shared_memory<float>() + threadIdx.x;
  warp_sums[threadIdx.y * kWarp] = sum;
  __syncthreads();
  if (!target || threadIdx.y != 0) return;
  for (int warp = 1; warp < warps; ++warp) sum += warp_sums[warp * kWarp];
  *target += sum;
}

}  // namespace

void add_partial_sums(cudaStream_t stream, const PartialSums& partials) {
  const int warps = std::clamp<int>(ceil_div(partials.count, kRowsPerWarp), 1, kMaxWarps);
  launch(stream, add_partial_sums_kernel,
         {dim3(ceil_div(partials.size(), kWarp)), dim3(kWarp, warps), sizeof(float) * kWarp * warps},
         partials);
}

}  // namespace graft::cuda
