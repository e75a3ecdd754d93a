// Sums along bonds, a team per row. Backward gathers too, so it needs no atomics.
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/teams.cuh"

namespace graft::cuda {
namespace {

template <int V>
__global__ void __launch_bounds__(kBlockThreads) messages_kernel(Messages op) {
  const int replica = blockIdx.z;
  const int64_t width = op.width;
  write_row<V>(op.rows, op.width, op.sums[replica], [&](int row, int column) {
    const float* input = op.input[replica] + column;
    Pack<V> sum{};
    op.for_each_term(row, [&](int term) { sum += load<V>(input + term * width); });
    return sum;
  });
  if (!op.copy) return;
  write_row<V>(op.rows, op.width, op.copy[replica],
               [&](int row, int column) { return load<V>(op.input.other[replica] + row * width + column); });
}

template <int V>
__global__ void __launch_bounds__(kBlockThreads)
    messages_backward_kernel(Messages op, MessageGradients gradients) {
  if (*op.rows.count == 0) return;
  const int64_t width = op.width;
  write_row<V>(op.input_rows, op.width, gradients.input, [&](int row, int column) {
    Pack<V> sum{};
    op.for_each_use(row, [&](int use) { sum += load<V>(gradients.sums + use * width + column); });
    return sum;
  });
  if (!op.copy) return;
  write_row<V>(op.rows, op.width, gradients.other, [&](int row, int column) {
    return load<V>(gradients.other + row * width + column) + load<V>(gradients.copy + row * width + column);
  });
}

}  // namespace

void pass_messages(Queue queue, const Messages& op) {
  const int pack = pack_width(op.width, op.input.usual, op.input.other, op.sums, op.copy);
  launch(queue.stream, pack == 4 ? messages_kernel<4> : messages_kernel<1>,
         by_rows(op.rows.capacity, op.width, pack, op.replicas), op);
}

void pass_messages_backward(Queue queue, const Messages& op, const MessageGradients& gradients) {
  const int pack = pack_width(op.width, gradients.sums, gradients.input, gradients.copy, gradients.other);
  launch(queue.stream, pack == 4 ? messages_backward_kernel<4> : messages_backward_kernel<1>,
         by_rows(op.input_rows.capacity, op.width, pack), op, gradients);
}

}  // namespace graft::cuda
