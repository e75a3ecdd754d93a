// The sum, mean or first of each graph's rows. A block takes one graph and one tile of columns, and its teams
// share out the nodes. Backward copies a graph's gradient to its nodes, a team per node. A maximum takes a
// team per graph.
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/teams.cuh"

namespace graft::cuda {
namespace {

template <int V>
__global__ void __launch_bounds__(kBlockThreads) pool_kernel(Pooling op) {
  const int graph = blockIdx.x, column = tile_column<V>(blockIdx.y), replica = blockIdx.z;
  Pack<V> sum{};
  if (graph < *op.graphs.graphs.count && column < op.width) {
    const int end = op.end_node(graph);
    for (int node = op.graphs.node_offsets[graph] + threadIdx.y; node < end; node += blockDim.y)
      sum += load<V>(op.input[replica] + int64_t{node} * op.width + column);
    sum = op.weight(graph) * sum;
  }
  store_team_sum(op.output[replica] + int64_t{graph} * op.width, column, op.width, sum);
}

template <int V>
__global__ void __launch_bounds__(kBlockThreads)
    pool_backward_kernel(Pooling op, const float* output_gradient, float* input_gradient) {
  write_row<V>(op.graphs.nodes, op.width, input_gradient, [&](int node, int column) {
    const int graph = op.graphs.node_graph[node];
    if (node >= op.end_node(graph)) return Pack<V>{};
    return op.weight(graph) * load<V>(output_gradient + int64_t{graph} * op.width + column);
  });
}

__global__ void __launch_bounds__(kBlockThreads) pool_maximum_kernel(Pooling op) {
  write_row<1>(op.graphs.graphs, op.width, op.output[blockIdx.z], [&](int graph, int column) {
    float largest = -INFINITY;
    for (int64_t node = op.graphs.node_offsets[graph]; node < op.end_node(graph); ++node)
      largest = fmaxf(largest, op.input[blockIdx.z][node * op.width + column]);
    return Pack<1>{largest};
  });
}

__global__ void __launch_bounds__(kBlockThreads)
    pool_maximum_backward_kernel(Pooling op, const float* output_gradient, float* input_gradient) {
  write_row<1>(op.graphs.nodes, op.width, input_gradient, [&](int node, int column) {
    const int64_t graph = op.graphs.node_graph[node];
    return Pack<1>{op.has_maximum(node, column) ? output_gradient[graph * op.width + column] : 0};
  });
}

}  // namespace

void pool(Queue queue, const Pooling& op) {
  if (op.kind == Pool::max)
    return launch(queue.stream, pool_maximum_kernel,
                  by_rows(op.graphs.graphs.capacity, op.width, 1, op.replicas), op);
  const int pack = pack_width(op.width, op.input, op.output);
  const dim3 block = team_block(op.width, pack);
  const dim3 grid(op.graphs.graphs.capacity, ceil_div(op.width, block.x * pack), op.replicas);
  launch(queue.stream, pack == 4 ? pool_kernel<4> : pool_kernel<1>, {grid, block, team_sum_bytes(pack)}, op);
}

void pool_backward(Queue queue, const Pooling& op, const float* output_gradient, float* input_gradient) {
  if (op.kind == Pool::max) {
    return launch(queue.stream, pool_maximum_backward_kernel, by_rows(op.graphs.nodes.capacity, op.width, 1),
                  op, output_gradient, input_gradient);
  }
  const int pack = pack_width(op.width, output_gradient, input_gradient);
  launch(queue.stream, pack == 4 ? pool_backward_kernel<4> : pool_backward_kernel<1>,
         by_rows(op.graphs.nodes.capacity, op.width, pack), op, output_gradient, input_gradient);
}

}  // namespace graft::cuda
