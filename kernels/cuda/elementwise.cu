// The weighted sum of two matrices, and the running maximum with its gradient. A team per row.
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/teams.cuh"

namespace graft::cuda {
namespace {

template <int V>
__global__ void __launch_bounds__(kBlockThreads) blend_kernel(Blend op) {
  const int replica = blockIdx.z;
  write_row<V>(op.rows, op.width, op.output[replica], [&](int row, int column) {
    const int64_t at = int64_t{row} * op.width + column;
    Pack<V> value = op.first_weight * load<V>(op.first[replica] + at);
    if (op.second) value += op.second_weight * load<V>(op.second[replica] + at);
    return value;
  });
}

template <int V>
__global__ void __launch_bounds__(kBlockThreads) maximum_kernel(Maximum op) {
  const int replica = blockIdx.z;
  write_row<V>(op.rows, op.width, op.best[replica], [&](int row, int column) {
    const int64_t at = int64_t{row} * op.width + column;
    const Pack<V> candidate = load<V>(op.candidate[replica] + at);
    Pack<V> best = op.index == 0 ? candidate : load<V>(op.best[replica] + at);
#pragma unroll
    for (int i = 0; i < V; ++i) {
      if (op.index == 0 || candidate[i] > best[i]) {
        best[i] = candidate[i];
        if (op.saved_winners) op.saved_winners[at + i] = op.index;
      }
    }
    return best;
  });
}

template <int V>
__global__ void __launch_bounds__(kBlockThreads)
    maximum_backward_kernel(Maximum op, MaximumGradients gradients) {
  write_row<V>(op.rows, op.width, gradients.candidate, [&](int row, int column) {
    const int64_t at = int64_t{row} * op.width + column;
    Pack<V> gradient = load<V>(gradients.best + at);
#pragma unroll
    for (int i = 0; i < V; ++i)
      if (op.saved_winners[at + i] != op.index) gradient[i] = 0;
    if (gradients.accumulate) gradient += load<V>(gradients.candidate + at);
    return gradient;
  });
}

}  // namespace

void blend(Queue queue, const Blend& op) {
  const int pack = pack_width(op.width, op.first, op.second, op.output);
  launch(queue.stream, pack == 4 ? blend_kernel<4> : blend_kernel<1>,
         by_rows(op.rows.capacity, op.width, pack, op.replicas), op);
}

void maximum(Queue queue, const Maximum& op) {
  const int pack = pack_width(op.width, op.candidate, op.best);
  launch(queue.stream, pack == 4 ? maximum_kernel<4> : maximum_kernel<1>,
         by_rows(op.rows.capacity, op.width, pack, op.replicas), op);
}

void maximum_backward(Queue queue, const Maximum& op, const MaximumGradients& gradients) {
  const int pack = pack_width(op.width, gradients.best, gradients.candidate);
  launch(queue.stream, pack == 4 ? maximum_backward_kernel<4> : maximum_backward_kernel<1>,
         by_rows(op.rows.capacity, op.width, pack), op, gradients);
}

}  // namespace graft::cuda
