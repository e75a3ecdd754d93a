// A bidirectional GRU. A block takes one graph in one direction, keeps its state in shared memory, and reads
// the weights from the cache at each step. One more block for each direction zeroes the nodes' tails.
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/reductions.cuh"

namespace graft::cuda {
namespace {

__device__ float sigmoid(float value) { return 1 / (1 + __expf(-value)); }

template <typename Visit>
__device__ void for_own(int64_t count, Visit visit) {
  for (int64_t i = threadIdx.x; i < count; i += blockDim.x) visit(i);
}

// `width` columns of rows that are `stride` long.
__device__ void zero_tail(Rows rows, int width, int stride, float* matrix) {
  for (int64_t row = *rows.count; row < rows.capacity; ++row)
    for_own(width, [&](int64_t i) { matrix[row * stride + i] = 0; });
}

// hidden = weight * state + bias, a warp for each column of the gates.
__device__ void recall(int width, const float* weight, const float* bias, const float* state, float* hidden) {
  const int lane = threadIdx.x % kWarp;
  for (int column = threadIdx.x / kWarp; column < width; column += blockDim.x / kWarp) {
    float sums[kGates] = {};
    for (int k = lane; k < width; k += kWarp) {
#pragma unroll
      for (int gate = 0; gate < kGates; ++gate)
        sums[gate] += weight[(gate * width + column) * width + k] * state[k];
    }
#pragma unroll
    for (int gate = 0; gate < kGates; ++gate) {
      const float sum = lane_sum(sums[gate], kWarp);
      if (lane == 0) hidden[gate * width + column] = sum + bias[gate * width + column];
    }
  }
}

__global__ void __launch_bounds__(kBlockThreads) recurrence_kernel(Recurrence op) {
  const int graph = blockIdx.x, direction = blockIdx.y, replica = blockIdx.z, width = op.width;
  if (graph == op.graphs.graphs.capacity)
    return zero_tail(op.graphs.nodes, width, 2 * width, op.output[replica] + direction * width);
  if (graph >= *op.graphs.graphs.count) return;
  float *state = shared_memory<float>(), *hidden = state + width;
  for_own(width, [&](int64_t i) { state[i] = op.start[replica][int64_t{graph} * width + i]; });
  for (int step = 0; step < op.length(graph); ++step) {
    __syncthreads();
    recall(width, op.weight[replica] + direction * kGates * width * width,
           op.bias[replica] + direction * kGates * width, state, hidden);
    __syncthreads();
    const int64_t at = (2 * op.node_at(graph, direction, step) + direction) * width;
    const float* gates = op.gates[replica] + kGates * at;
    for_own(width, [&](int64_t i) {
      const float reset = sigmoid(gates[i] + hidden[i]), keep = sigmoid(gates[width + i] + hidden[width + i]);
      const float recalled = hidden[2 * width + i],
                  candidate = tanhf(gates[2 * width + i] + reset * recalled);
      op.output[replica][at + i] = state[i] = candidate + keep * (state[i] - candidate);
      if (!op.saved_gates) return;
      float* saved = op.saved_gates + kSavedGates * at + i;
      saved[0] = reset;
      saved[width] = keep;
      saved[2 * width] = candidate;
      saved[3 * width] = recalled;
    });
  }
}

// A thread keeps its own columns of the state's gradient.
__global__ void __launch_bounds__(kBlockThreads)
    recurrence_backward_kernel(Recurrence op, RecurrenceGradients gradients) {
  const int graph = blockIdx.x, direction = blockIdx.y, width = op.width, gate_width = kGates * width;
  if (graph == op.graphs.graphs.capacity) {
    zero_tail(op.graphs.nodes, gate_width, 2 * gate_width, gradients.gates + direction * gate_width);
    zero_tail(op.graphs.nodes, gate_width, gate_width, gradients.hidden[direction]);
    return zero_tail(op.graphs.nodes, width, width, gradients.states[direction]);
  }
  float *carried = shared_memory<float>(), *hidden = carried + width;
  const float* weight = op.weight.data + direction * gate_width * width;
  for_own(width, [&](int64_t i) { carried[i] = 0; });
  for (int step = op.length(graph) - 1; step >= 0; --step) {
    const int64_t node = op.node_at(graph, direction, step), at = (2 * node + direction) * width;
    for_own(width, [&](int64_t i) {
      const float* saved = op.saved_gates + kSavedGates * at + i;
      const float reset = saved[0], keep = saved[width], candidate = saved[2 * width];
      const float before = op.state_before(graph, direction, step)[i],
                  slope = carried[i] + gradients.output[at + i];
      const float inner = slope * (1 - keep) * (1 - candidate * candidate);
      const float slopes[kGates] = {inner * saved[3 * width] * reset * (1 - reset),
                                    slope * (before - candidate) * keep * (1 - keep), inner};
#pragma unroll
      for (int gate = 0; gate < kGates; ++gate) {
        gradients.gates[kGates * at + gate * width + i] = slopes[gate];
        gradients.hidden[direction][node * gate_width + gate * width + i] = hidden[gate * width + i] =
            gate == 2 ? inner * reset : slopes[gate];
      }
      gradients.states[direction][node * width + i] = before;
      carried[i] = slope * keep;
    });
    __syncthreads();
    for_own(width, [&](int64_t i) {
      float sum = carried[i];
#pragma unroll 8
      for (int row = 0; row < gate_width; ++row) sum += weight[row * width + i] * hidden[row];
      carried[i] = sum;
    });
    __syncthreads();
  }
  for_own(width, [&](int64_t i) { gradients.start[direction][int64_t{graph} * width + i] = carried[i]; });
}

LaunchShape by_sweeps(const Recurrence& op) {
  const auto threads =
      static_cast<unsigned>(std::min<int64_t>(kBlockThreads, kWarp * ceil_div(op.width, kWarp)));
  return {dim3(op.graphs.graphs.capacity + 1, 2, op.replicas), threads,
          sizeof(float) * (1 + kGates) * op.width};
}

}  // namespace

void recur(Queue queue, const Recurrence& op) { launch(queue.stream, recurrence_kernel, by_sweeps(op), op); }

void recur_backward(Queue queue, const Recurrence& op, const RecurrenceGradients& gradients) {
  launch(queue.stream, recurrence_backward_kernel, by_sweeps(op), op, gradients);
}

}  // namespace graft::cuda
