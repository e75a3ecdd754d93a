// Probes of activations by random signs, and the gradient that their losses give. A team per row; a thread
// takes one bit of a block of draws for each of its columns.
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/teams.cuh"

namespace graft::cuda {
namespace {

template <int V>
__device__ Pack<V> signs(const RandomSite& random, int width, int direction, int row, int column) {
  const PhiloxBlock block = draw_block(random, row, direction * sign_blocks(width) + column / kSignsPerBlock);
  // Chosen by comparisons, since an index would put the block in local memory.
  const int index = column % kSignsPerBlock / kSignsPerWord;
  const uint32_t word = index == 0   ? block.word[0]
                        : index == 1 ? block.word[1]
                        : index == 2 ? block.word[2]
                                     : block.word[3];
  Pack<V> pack;
#pragma unroll
  for (int i = 0; i < V; ++i) pack[i] = word >> (column % kSignsPerWord + i) & 1 ? 1.0F : -1.0F;
  return pack;
}

template <int V>
__global__ void __launch_bounds__(kBlockThreads) jitter_kernel(Jitter op) {
  const int probe = op.first_probe + blockIdx.z;
  const float move = op.sides.sign(probe) * op.random.state->probe_size;
  float* values = op.values[blockIdx.z];
  write_row<V>(op.rows, op.width, values, [&](int row, int column) {
    return load<V>(values + int64_t{row} * op.width + column) +
           move * signs<V>(op.random, op.width, op.sides.direction(probe), row, column);
  });
}

// A warp per graph.
__global__ void __launch_bounds__(kBlockThreads) share_kernel(GraphShares op) {
  const int graph = team_row(), capacity = op.graphs.graphs.capacity;
  if (graph >= capacity) return;
  double sum = 0;
  if (graph < *op.graphs.graphs.count) {
    for (int64_t i = op.first_value(graph) + threadIdx.x; i < op.first_value(graph + 1); i += kWarp)
      sum += static_cast<double>(op.gradient[i]) * op.output[blockIdx.z][i];
  }
  sum = lane_sum(sum, kWarp);
  if (threadIdx.x == 0) op.shares[int64_t{capacity} * blockIdx.z + graph] = sum;
}

template <int V>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks) estimate_jitter_kernel(JitterEstimate op) {
  write_row<V>(op.graphs.nodes, op.width, op.gradient, [&](int node, int column) {
    const int graph = op.graphs.node_graph[node];
    Pack<V> sum{};
#pragma unroll 1
    for (int k = 0; k < op.directions; ++k)
      sum += op.rise(k, graph) * signs<V>(op.random, op.width, k, node, column);
    return op.share_of_rise() * sum;
  });
}

}  // namespace

void jitter(Queue queue, const Jitter& op) {
  const int pack = pack_width(op.width, op.values);
  launch(queue.stream, pack == 4 ? jitter_kernel<4> : jitter_kernel<1>,
         by_rows(op.rows.capacity, op.width, pack, op.replicas), op);
}

void share_by_graph(Queue queue, const GraphShares& op) {
  launch(queue.stream, share_kernel, by_rows(op.graphs.graphs.capacity, kWarp, 1, op.replicas), op);
}

void estimate_jitter(Queue queue, const JitterEstimate& op) {
  const int pack = pack_width(op.width, op.gradient);
  launch(queue.stream, pack == 4 ? estimate_jitter_kernel<4> : estimate_jitter_kernel<1>,
         by_rows(op.graphs.nodes.capacity, op.width, pack), op);
}

}  // namespace graft::cuda
