// Each row's largest values, a warp per row. Magnitudes order as their bits do, so a threshold is found a bit
// at a time, by counting those that reach it.
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/teams.cuh"

namespace graft::cuda {
namespace {

// Below every magnitude past the row's end.
__device__ int magnitude_at(const float* row, int column, int width) {
  return column < width ? __float_as_int(row[column]) & INT32_MAX : -1;
}

__device__ int count_above(const float* row, int width, int bound) {
  int count = 0;
  for (int first = 0; first < width; first += kWarp)
    count += __popc(__ballot_sync(kAllLanes, magnitude_at(row, first + threadIdx.x, width) > bound));
  return count;
}

__global__ void __launch_bounds__(kBlockThreads) keep_top_kernel(TopK op) {
  if (team_row() >= *op.rows.count)
    return write_row<1>(op.rows, op.width, op.output[blockIdx.z], [](int, int) { return Pack<1>{}; });
  const int64_t start = int64_t{team_row()} * op.width;
  const float* row = op.input[blockIdx.z] + start;
  // The highest that `keep` magnitudes reach, or a lower one that no more reach.
  int threshold = 0;
  for (int bit = 1 << 30, reaching = op.width; bit > 0 && reaching > op.keep; bit /= 2) {
    const int count = count_above(row, op.width, (threshold | bit) - 1);
    if (count < op.keep) continue;
    threshold |= bit;
    reaching = count;
  }
  int equals_left = op.keep - count_above(row, op.width, threshold);
  for (int first = 0; first < op.width; first += kWarp) {
    const int column = first + threadIdx.x, magnitude = magnitude_at(row, column, op.width);
    const unsigned equals = __ballot_sync(kAllLanes, magnitude == threshold);
    const bool kept = magnitude == threshold ? __popc(equals & ((1U << threadIdx.x) - 1)) < equals_left
                                             : magnitude > threshold;
    equals_left -= __popc(equals);
    if (column >= op.width) continue;
    op.output[blockIdx.z][start + column] = kept ? row[column] : 0.0F;
    if (op.saved_kept) op.saved_kept[start + column] = kept;
  }
}

__global__ void __launch_bounds__(kBlockThreads)
    keep_top_backward_kernel(TopK op, const float* output_gradient, float* input_gradient) {
  write_row<1>(op.rows, op.width, input_gradient, [&](int row, int column) {
    const int64_t at = int64_t{row} * op.width + column;
    return Pack<1>{input_gradient[at] + (op.saved_kept[at] ? output_gradient[at] : 0.0F)};
  });
}

}  // namespace

void keep_top(Queue queue, const TopK& op) {
  launch(queue.stream, keep_top_kernel, by_rows(op.rows.capacity, kWarp, 1, op.replicas), op);
}

void keep_top_backward(Queue queue, const TopK& op, const float* output_gradient, float* input_gradient) {
  launch(queue.stream, keep_top_backward_kernel, by_rows(op.rows.capacity, op.width, 1), op, output_gradient,
         input_gradient);
}

}  // namespace graft::cuda
