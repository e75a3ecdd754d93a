// The mean loss over the labels present, in float64: zeroth-order training subtracts nearly equal
// losses. One kernel leaves a sum and a count per block; a second adds them up and, now that the count
// is known, writes the gradient. A thread takes one label at a time.
#include <algorithm>
#include <cmath>

#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/reductions.cuh"

namespace graft::cuda {
namespace {

constexpr int kMaxBlocks = 64;  // per replica

struct Tally {
  double sum, count;
};

__host__ __device__ int labels_per_row(const Loss& op) {
  return op.kind == LossKind::multiclass ? 1 : op.width;
}

__device__ bool is_present(float label) { return !std::isnan(label); }

template <typename Visit>
__device__ void for_own_labels(const Loss& op, int rows, Visit visit) {
  const int64_t labels = int64_t{rows} * labels_per_row(op);
  for (int64_t i = blockIdx.x * kBlockThreads + threadIdx.x; i < labels; i += gridDim.x * kBlockThreads)
    visit(i);
}

__device__ double log_sum_exp(const float* logits, int classes) {
  float largest = logits[0];
  for (int i = 1; i < classes; ++i) largest = fmaxf(largest, logits[i]);
  double total = 0;
  for (int i = 0; i < classes; ++i) total += exp(static_cast<double>(logits[i]) - largest);
  return largest + log(total);
}

__device__ double label_loss(const Loss& op, const float* output, int64_t index, float label) {
  if (op.kind == LossKind::multiclass) {
    const float* logits = output + index * op.width;
    return log_sum_exp(logits, op.width) - logits[static_cast<int>(label)];
  }
  const double value = output[index], error = value - label;
  if (op.kind == LossKind::binary) return fmax(value, 0.0) - value * label + log1p(exp(-fabs(value)));
  return op.kind == LossKind::mse ? error * error : fabs(error);
}

__device__ double slope(LossKind kind, double value, float label) {
  if (kind == LossKind::binary) return 1 / (1 + exp(-value)) - label;
  const double error = value - label;
  return kind == LossKind::mse ? 2 * error : (error > 0) - (error < 0);
}

__device__ void write_gradient(const Loss& op, int64_t index, bool present, double divisor) {
  if (op.kind != LossKind::multiclass) {
    op.gradient[index] = present ? slope(op.kind, op.output.data[index], op.labels[index]) / divisor : 0.0;
    return;
  }
  const float* logits = op.output.data + index * op.width;
  const double log_sum = present ? log_sum_exp(logits, op.width) : 0.0;
  if (present) divisor /= op.weight_of(op.labels[index]);
  for (int i = 0; i < op.width; ++i)
    op.gradient[index * op.width + i] =
        present ? (exp(logits[i] - log_sum) - (i == static_cast<int>(op.labels[index]))) / divisor : 0.0;
}

__global__ void __launch_bounds__(kBlockThreads) tally_kernel(Loss op, Tally* tallies) {
  Tally own{};
  for_own_labels(op, *op.rows.count, [&](int64_t i) {
    if (!is_present(op.labels[i])) return;
    const double weight = op.weight_of(op.labels[i]);
    own.sum += weight * label_loss(op, op.output[blockIdx.z], i, op.labels[i]);
    own.count += weight;
  });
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
      const Tally tally = replica_tally(tallies, replica);
      op.losses[replica] = tally.count > 0 ? tally.sum / tally.count : 0.0;
    }
    __syncthreads();
    if (op.total && threadIdx.x == 0)
      for (int replica = 0; replica < op.replicas; ++replica) *op.total += op.losses[replica];
  }
  if (!op.gradient) return;
  const double divisor = replica_tally(tallies, 0).count / (op.scale ? op.scale->factor : 1);
  const int64_t live_labels = int64_t{*op.rows.count} * labels_per_row(op);
  for_own_labels(op, op.rows.capacity, [&](int64_t i) {
    write_gradient(op, i, divisor > 0 && i < live_labels && is_present(op.labels[i]), divisor);
  });
}

}  // namespace

void loss(Queue queue, const Loss& op) {
  const int blocks = std::clamp<int64_t>(
      ceil_div(int64_t{op.rows.capacity} * labels_per_row(op), kBlockThreads), 1, kMaxBlocks);
  auto* tallies = queue.take<Tally>(int64_t{blocks} * op.replicas);
  launch(queue.stream, tally_kernel, {dim3(blocks, 1, op.replicas), dim3(kBlockThreads), kBlockSumBytes}, op,
         tallies);
  launch(queue.stream, mean_loss_kernel, {dim3(blocks), dim3(kBlockThreads)}, op, tallies);
}

size_t loss_scratch(const Workload& workload) {
  return scratch_for<Tally>(int64_t{kMaxBlocks} * workload.replicas);
}

}  // namespace graft::cuda
