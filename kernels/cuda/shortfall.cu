// ROC-AUC and accuracy on a batch, as losses. One kernel leaves a tally for each block of a target's rows,
// and a second adds them up. For ROC-AUC a thread takes a positive, and compares it with every negative.
#include <algorithm>
#include <cmath>

#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/reductions.cuh"

namespace graft::cuda {
namespace {

constexpr int kMostBlocks = 64;  // per replica, unless it has more targets

struct Tally {
  double right, all;
};

__device__ Tally ordered_pairs(const Loss& op, const float* output, int target, float positive) {
  unsigned halves = 0, negatives = 0;
  for (int64_t i = target, end = int64_t{*op.rows.count} * op.width; i < end; i += op.width) {
    if (op.labels[i] != 0) continue;
    halves += (positive > output[i]) + (positive >= output[i]);
    ++negatives;
  }
  return {halves / 2.0, static_cast<double>(negatives)};
}

__device__ Tally tally_of(const Loss& op, Goal goal, const float* output, int64_t row, int target) {
  const bool multiclass = op.kind == LossKind::multiclass;
  const float label = op.labels[multiclass ? row : row * op.width + target];
  if (std::isnan(label)) return {};
  const float* values = output + row * op.width + target;
  int largest = 0;
  for (int i = 0; i < (multiclass ? op.width : 1); ++i) {
    if (!std::isfinite(values[i])) return {NAN, 1};
    if (values[i] > values[largest]) largest = i;
  }
  if (goal == Goal::roc_auc) return label == 1 ? ordered_pairs(op, output, target, *values) : Tally{};
  const bool right = (multiclass ? largest : *values > 0) == static_cast<int>(label);
  return {right ? op.weight_of(label) : 0, op.weight_of(label)};
}

// blockIdx.y is the target.
__global__ void __launch_bounds__(kBlockThreads) tally_goal_kernel(Loss op, Goal goal, Tally* tallies) {
  Tally own{};
  for (int64_t row = blockIdx.x * kBlockThreads + threadIdx.x; row < *op.rows.count;
       row += gridDim.x * kBlockThreads) {
    const Tally tally = tally_of(op, goal, op.output[blockIdx.z], row, blockIdx.y);
    own = {own.right + tally.right, own.all + tally.all};
  }
  const Tally tally{block_sum(own.right), block_sum(own.all)};
  if (threadIdx.x == 0) tallies[(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x] = tally;
}

// A thread per replica.
__global__ void __launch_bounds__(kBlockThreads)
    shortfall_kernel(Loss op, int targets, int blocks, const Tally* tallies) {
  const int replica = blockIdx.x * kBlockThreads + threadIdx.x;
  if (replica >= op.replicas) return;
  tallies += int64_t{replica} * targets * blocks;
  double sum = 0;
  int defined = 0;
  for (int target = 0; target < targets; ++target) {
    Tally total{};
    for (int block = 0; block < blocks; ++block, ++tallies)
      total = {total.right + tallies->right, total.all + tallies->all};
    if (total.all == 0) continue;
    sum += 1 - total.right / total.all;
    ++defined;
  }
  op.losses[replica] = defined > 0 ? sum / defined : 0;
}

}  // namespace

void shortfall(Queue queue, const Loss& op, Goal goal) {
  const int targets = op.kind == LossKind::multiclass ? 1 : op.width;
  const int blocks = std::max<int64_t>(
      1, std::min<int64_t>(ceil_div(op.rows.capacity, kBlockThreads), kMostBlocks / targets));
  auto* tallies = queue.take<Tally>(int64_t{blocks} * targets * op.replicas);
  launch(queue.stream, tally_goal_kernel,
         {dim3(blocks, targets, op.replicas), dim3(kBlockThreads), kBlockSumBytes}, op, goal, tallies);
  launch(queue.stream, shortfall_kernel, {dim3(ceil_div(op.replicas, kBlockThreads)), dim3(kBlockThreads)},
         op, targets, blocks, tallies);
}

size_t shortfall_scratch(const Workload& workload) {
  return scratch_for<Tally>(int64_t{std::max(kMostBlocks, workload.width)} * workload.replicas);
}

}  // namespace graft::cuda
