// The mean loss over the labels present, in float64: zeroth-order training subtracts nearly equal
// losses. One kernel leaves a sum and a count per block; a second adds them up and, now that the count
// is known, writes the gradient. A thread takes one label at a time.
#include <algorithm>
#include <cmath>

#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/reductions.cuh"
#include "kernels/loss_terms.hpp"

namespace graft::cuda {
namespace {

constexpr int kMaxBlocks = 64;  // per replica

template <typename Visit>
__device__ void for_own_labels(const Loss& op, int rows, Visit visit) {
  const int64_t labels = int64_t{rows} * op.labels_per_row();
  for (int64_t i = blockIdx.x * kBlockThreads + threadIdx.x; i < labels; i += gridDim.x * kBlockThreads)
    visit(i);
}

__global__ void __launch_bounds__(kBlockThreads) tally_kernel(Loss op, Tally* tallies) {
  Tally own{};
  for_own_labels(op, *op.rows.count, [&](int64_t i) { LabelOutputs(op, blockIdx.z, i).add_to(own); });
  const Tally tally{block_sum(own.sum), block_sum(own.count)};
  if (threadIdx.x == 0) tallies[blockIdx.z * gridDim.x + blockIdx.x] = tally;
}

__device__ Tally replica_tally(const Tally* tallies, int replica) {
  Tally total{};
  for (unsigned block = 0; block < gridDim.x; ++block) {
    total.sum += tallies[replica * gridDim.x + block].sum;
    total.count += tallies[replica * gridDim.x + block].count;
  }
  return total;
}

// Has as many blocks as tally_kernel has for one replica.
__global__ void __launch_bounds__(kBlockThreads) mean_loss_kernel(Loss op, const Tally* tallies) {
  if (blockIdx.x == 0) {
    for (int replica = threadIdx.x; replica < op.replicas; replica += kBlockThreads) {
      op.losses[replica] = mean_loss(op, replica_tally(tallies, replica));
    }
    __syncthreads();
    if (op.total && threadIdx.x == 0)
      for (int replica = 0; replica < op.replicas; ++replica) *op.total += op.losses[replica];
  }
  if (!op.gradient) return;
  const double divisor = gradient_divisor(op, replica_tally(tallies, 0));
  const int64_t live_labels = int64_t{*op.rows.count} * op.labels_per_row();
  for_own_labels(op, op.rows.capacity,
                 [&](int64_t i) { LabelOutputs(op, 0, i).write_gradient(i < live_labels ? divisor : 0); });
}

__global__ void __launch_bounds__(kBlockThreads) merge_views_kernel(Loss op, Output merged) {
  for_own_labels(op, *op.rows.count,
                 [&](int64_t i) { LabelOutputs(op, blockIdx.z, i).merge_into(merged[blockIdx.z]); });
  const int64_t first = int64_t{*op.rows.count} * op.width + blockIdx.x * kBlockThreads + threadIdx.x;
  for (int64_t i = first; i < int64_t{op.rows.capacity} * op.width; i += gridDim.x * kBlockThreads)
    merged[blockIdx.z][i] = 0;
}

int label_blocks(const Loss& op) {
  return std::clamp<int64_t>(ceil_div(int64_t{op.rows.capacity} * op.labels_per_row(), kBlockThreads), 1,
                             kMaxBlocks);
}

}  // namespace

void merge_views(Queue queue, const Loss& op, Output merged) {
  launch(queue.stream, merge_views_kernel, {dim3(label_blocks(op), 1, op.replicas), dim3(kBlockThreads)}, op,
         merged);
}

void loss(Queue queue, const Loss& op) {
  const int blocks = label_blocks(op);
  auto* tallies = queue.take<Tally>(int64_t{blocks} * op.replicas);
  launch(queue.stream, tally_kernel, {dim3(blocks, 1, op.replicas), dim3(kBlockThreads), kBlockSumBytes}, op,
         tallies);
  launch(queue.stream, mean_loss_kernel, {dim3(blocks), dim3(kBlockThreads)}, op, tallies);
}

size_t loss_scratch(const Workload& workload) {
  return scratch_for<Tally>(int64_t{kMaxBlocks} * workload.replicas);
}

}  // namespace graft::cuda
