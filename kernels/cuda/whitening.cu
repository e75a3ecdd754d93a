// The two parts of whitening a matrix that are not products. They run once a layer and a step.
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/teams.cuh"

namespace graft::cuda {
namespace {

// A block per tile of columns, whose teams share out the rows.
__global__ void __launch_bounds__(kBlockThreads) center_kernel(Centering op) {
  const int column = tile_column<1>(blockIdx.x), rows = *op.rows.count;
  double sum = 0;
  for (int64_t row = threadIdx.y; column < op.width && row < rows; row += blockDim.y)
    sum += op.input[row * op.width + column];
  double* sums = shared_memory<double>() + threadIdx.x;
  sums[threadIdx.y * blockDim.x] = sum;
  __syncthreads();
  sum = 0;
  for (unsigned team = 0; team < blockDim.y; ++team) sum += sums[team * blockDim.x];
  const float mean = static_cast<float>(sum) / static_cast<float>(rows);
  for (int64_t row = threadIdx.y; column < op.width && row < op.rows.capacity; row += blockDim.y) {
    const int64_t at = row * op.width + column;
    op.output[at] = row < rows ? op.input[at] - mean : 0.0F;
  }
}

// A warp per row, which first adds up the trace for itself.
__global__ void __launch_bounds__(kBlockThreads) start_inverse_kernel(InverseStart op) {
  const int row = team_row();
  if (row >= op.width) return;
  float trace = 0;
  for (int64_t i = threadIdx.x; i < op.width; i += kWarp) trace += op.gram[i * op.width + i];
  trace = lane_sum(trace, kWarp);
  for_own_columns<1>(op.width, [&](int column) { op.set(row, column, trace); });
  if (row == 0 && threadIdx.x == 0) *op.count = op.width;
}

}  // namespace

void center(Queue queue, const Centering& op) {
  const dim3 block = team_block(std::min(op.width, 8), 1);  // narrow tiles, for more blocks and more teams
  launch(queue.stream, center_kernel,
         {dim3(ceil_div(op.width, block.x)), block, kBlockThreads * sizeof(double)}, op);
}

void start_inverse(Queue queue, const InverseStart& op) {
  launch(queue.stream, start_inverse_kernel, by_rows(op.width, kWarp, 1), op);
}

}  // namespace graft::cuda
