// Sums over neighbours, as a CSR gather with a team per row. Backward gathers over the outgoing edges,
// so it needs no atomics. For GINE it also leaves each edge's gradient for the edge table.
#include "kernels/cuda/embedding.cuh"
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/teams.cuh"

namespace graft::cuda {
namespace {

// Every aggregator weighs the edge s->t by source(s) * target(t), and all but the mean add s = t.
struct EdgeWeights {
  Aggregator aggregator;
  const int32_t* incoming_offsets;

  __device__ explicit EdgeWeights(const Aggregation& op)
      : aggregator(op.aggregator), incoming_offsets(op.graphs.incoming.row_offsets) {}

  __device__ float in_degree(int node) const {
    return static_cast<float>(incoming_offsets[node + 1] - incoming_offsets[node]);
  }
  __device__ float source(int node) const {
    return aggregator == Aggregator::gcn ? rsqrtf(in_degree(node) + 1) : 1.0F;
  }
  __device__ float target(int node) const {
    return aggregator == Aggregator::mean ? 1 / fmaxf(in_degree(node), 1) : source(node);
  }
  __device__ bool has_self_loop() const { return aggregator != Aggregator::mean; }
};

// What GINE puts through its relu.
template <int V>
__device__ Pack<V> gine_message(const Aggregation& op, Pack<V> source, int edge, int column) {
  if (!op.edge_table) return source;
  return source + embedded<V>(op.graphs.edge_codes, edge, op.edge_table[blockIdx.z], op.width, column);
}

template <int V>
__global__ void __launch_bounds__(kBlockThreads) aggregate_kernel(Aggregation op) {
  const Csr& incoming = op.graphs.incoming;
  const EdgeWeights weights(op);
  write_row<V>(op.graphs.nodes, op.width, op.output[blockIdx.z], [&](int target, int column) {
    const auto input = [&](int node) {
      return load<V>(op.input[blockIdx.z] + int64_t{node} * op.width + column);
    };
    Pack<V> sum = weights.has_self_loop() ? weights.source(target) * input(target) : Pack<V>{};
    const int begin = incoming.row_offsets[target], end = incoming.row_offsets[target + 1];
    if (op.aggregator == Aggregator::gine) {
      for (int edge = begin; edge < end; ++edge) {
        const Pack<V> message = gine_message(op, input(incoming.neighbours[edge]), edge, column);
        for (int i = 0; i < V; ++i) sum[i] += message[i] < 0 ? 0.0F : message[i];
      }
    } else {
#pragma unroll 4
      for (int edge = begin; edge < end; ++edge) {
        const int source = incoming.neighbours[edge];
        sum += weights.source(source) * input(source);
      }
    }
    return weights.target(target) * sum;
  });
}

template <int V>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks)
    aggregate_backward_kernel(Aggregation op, AggregationGradients gradients, float* edge_gradient) {
  const Csr& outgoing = op.graphs.outgoing;
  const EdgeWeights weights(op);
  write_row<V>(op.graphs.nodes, op.width, gradients.input, [&](int source, int column) {
    const auto at = [&](int row) { return int64_t{row} * op.width + column; };
    const auto arriving = [&](int node) {
      return weights.target(node) * load<V>(gradients.output + at(node));
    };
    Pack<V> sum = weights.has_self_loop() ? arriving(source) : Pack<V>{};
    const int begin = outgoing.row_offsets[source], end = outgoing.row_offsets[source + 1];
    if (op.aggregator == Aggregator::gine) {
      const Pack<V> input = load<V>(op.input.data + at(source));
      for (int entry = begin; entry < end; ++entry) {
        const int edge = op.graphs.outgoing_edges[entry];
        const Pack<V> message = gine_message(op, input, edge, column);
        Pack<V> gradient = arriving(outgoing.neighbours[entry]);
        for (int i = 0; i < V; ++i) gradient[i] = message[i] > 0 ? gradient[i] : 0.0F;
        sum += gradient;
        if (edge_gradient) store(edge_gradient + at(edge), gradient);
      }
    } else {
#pragma unroll 4
      for (int entry = begin; entry < end; ++entry) sum += arriving(outgoing.neighbours[entry]);
    }
    return load<V>(gradients.input + at(source)) + weights.source(source) * sum;
  });
}

}  // namespace

void aggregate(Queue queue, const Aggregation& op) {
  const int pack = pack_width(op.width, op.input, op.edge_table, op.output);
  launch(queue.stream, pack == 4 ? aggregate_kernel<4> : aggregate_kernel<1>,
         by_rows(op.graphs.nodes.capacity, op.width, pack, op.replicas), op);
}

void aggregate_backward(Queue queue, const Aggregation& op, const AggregationGradients& gradients) {
  const bool has_table =
      op.aggregator == Aggregator::gine && op.edge_table && op.graphs.edge_codes.columns > 0;
  float* edge_gradient = has_table ? queue.take<float>(int64_t{op.graphs.edge_capacity} * op.width) : nullptr;
  const int pack = pack_width(op.width, op.input, op.edge_table, gradients.output, gradients.input);
  launch(queue.stream, pack == 4 ? aggregate_backward_kernel<4> : aggregate_backward_kernel<1>,
         by_rows(op.graphs.nodes.capacity, op.width, pack), op, gradients, edge_gradient);
  if (has_table) add_edge_table_gradient(queue, op.graphs, op.width, edge_gradient, gradients.edge_table);
}

size_t aggregation_scratch(const Workload& workload) {
  return edge_table_scratch(workload, workload.gine_width);
}

}  // namespace graft::cuda
