// Sums over neighbours, as the CSR gather of neighbour_sums.cuh. Backward gathers over the outgoing edges,
// so it needs no atomics. For GINE it also leaves each edge's gradient for the edge table.
#include "kernels/cuda/embedding.cuh"
#include "kernels/cuda/neighbour_sums.cuh"
#include "kernels/cuda/operations.hpp"

namespace graft::cuda {
namespace {

// GIN, the mean and GCN weigh the edge s->t by source(s) * target(t), and all but the mean add s = t.
// Backward is the same sum with the two ends exchanged, added to what is there.
template <int V>
struct WeightedTerms {
  static constexpr int kHeavyAhead = 6;

  Csr csr;
  int width;
  const float* gathered;
  const float* added_to;  // null in forward
  Aggregator aggregator;
  const int32_t* incoming_offsets;

  __device__ float factor(int node, bool is_target) const {
    if (aggregator == Aggregator::gin || (aggregator == Aggregator::mean && !is_target)) return 1;
    const auto in_degree = static_cast<float>(incoming_offsets[node + 1] - incoming_offsets[node]);
    const float root = rsqrtf(aggregator == Aggregator::gcn ? in_degree + 1 : fmaxf(in_degree, 1));
    return aggregator == Aggregator::gcn ? root : root * root;
  }
  __device__ float weight(int neighbour) const { return factor(neighbour, added_to != nullptr); }
  __device__ Pack<V> term(Pack<V> neighbour, int, int, int) const { return neighbour; }
  __device__ Pack<V> own(int row, int column) const {
    if (aggregator == Aggregator::mean) return {};
    return weight(row) * load<V>(gathered + int64_t{row} * width + column);
  }
  __device__ Pack<V> finish(int row, int column, Pack<V> sum) const {
    sum = factor(row, added_to == nullptr) * sum;
    return added_to ? sum + load<V>(added_to + int64_t{row} * width + column) : sum;
  }
};

template <int V>
struct GineTerms {
  static constexpr int kHeavyAhead = 4;

  Csr csr;
  int width;
  const float* gathered;
  Codes edge_codes;
  const float* edge_table;

  __device__ int64_t at(int row, int column) const { return int64_t{row} * width + column; }
  // What goes through the relu.
  __device__ Pack<V> message(Pack<V> source, int edge, int column) const {
    return edge_table ? source + embedded<V>(edge_codes, edge, edge_table, width, column) : source;
  }
  __device__ float weight(int) const { return 1; }
  __device__ Pack<V> term(Pack<V> source, int, int edge, int column) const {
    Pack<V> result = message(source, edge, column);
    for (int i = 0; i < V; ++i) result[i] = result[i] < 0 ? 0.0F : result[i];
    return result;
  }
  __device__ Pack<V> own(int row, int column) const { return load<V>(gathered + at(row, column)); }
  __device__ Pack<V> finish(int, int, Pack<V> sum) const { return sum; }
};

template <int V>
struct GineGradientTerms : GineTerms<V> {
  const float* input;
  const int32_t* outgoing_edges;
  const float* added_to;
  float* edge_gradient;  // null without an edge table

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the sum takes its terms by their own type
  __device__ Pack<V> term(Pack<V> gradient, int source, int entry, int column) const {
    const int edge = outgoing_edges[entry];
    const Pack<V> message = this->message(load<V>(input + this->at(source, column)), edge, column);
    for (int i = 0; i < V; ++i) gradient[i] = message[i] > 0 ? gradient[i] : 0.0F;
    if (edge_gradient) store(edge_gradient + this->at(edge, column), gradient);
    return gradient;
  }
  __device__ Pack<V> finish(int row, int column, Pack<V> sum) const {
    return sum + load<V>(added_to + this->at(row, column));
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

// For backward, `op` has the output's gradient as its input, and the input's as its output.
template <int V>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks)
    weighted_sum_kernel(Aggregation op, bool backward) {
  const PackedGraphs& graphs = op.graphs;
  float* output = op.output[blockIdx.z];
  const WeightedTerms<V> terms{backward ? graphs.outgoing : graphs.incoming,
                               op.width,
                               op.input[blockIdx.z],
                               backward ? output : nullptr,
                               op.aggregator,
                               graphs.incoming.row_offsets};
  write_neighbour_sums<V>(graphs, terms, output);
}

template <int V>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks - 1) gine_kernel(Aggregation op) {
  const GineTerms<V> terms{op.graphs.incoming, op.width, op.input[blockIdx.z], op.graphs.edge_codes,
                           op.edge_table[blockIdx.z]};
  write_neighbour_sums<V>(op.graphs, terms, op.output[blockIdx.z]);
}

template <int V>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks - 2)
    gine_backward_kernel(Aggregation op, AggregationGradients gradients, float* edge_gradient) {
  const GineGradientTerms<V> terms{
      {op.graphs.outgoing, op.width, gradients.output, op.graphs.edge_codes, op.edge_table.data},
      op.input.data,
      op.graphs.outgoing_edges,
      gradients.input,
      edge_gradient};
  write_neighbour_sums<V>(op.graphs, terms, gradients.input);
}

void weighted_sum(Queue queue, const Aggregation& op, bool backward) {
  const int pack = pack_width(op.width, op.input, op.output);
  launch(queue.stream, pack == 4 ? weighted_sum_kernel<4> : weighted_sum_kernel<1>,
         neighbour_sum_shape(op.graphs, op.width, pack, op.replicas), op, backward);
}

}  // namespace

void aggregate(Queue queue, const Aggregation& op) {
  if (op.aggregator != Aggregator::gine) return weighted_sum(queue, op, false);
  const int pack = pack_width(op.width, op.input, op.edge_table, op.output);
  launch(queue.stream, pack == 4 ? gine_kernel<4> : gine_kernel<1>,
         neighbour_sum_shape(op.graphs, op.width, pack, op.replicas), op);
}

void aggregate_backward(Queue queue, const Aggregation& op, const AggregationGradients& gradients) {
  if (op.aggregator != Aggregator::gine) {
    Aggregation reversed = op;
    reversed.input = {gradients.output};
    reversed.output = {gradients.input};
    return weighted_sum(queue, reversed, true);
  }
  const bool has_table = op.edge_table && op.graphs.edge_codes.columns > 0;
  float* edge_gradient = has_table ? queue.take<float>(int64_t{op.graphs.edge_capacity} * op.width) : nullptr;
  const int pack = pack_width(op.width, op.input, op.edge_table, gradients.output, gradients.input);
  launch(queue.stream, pack == 4 ? gine_backward_kernel<4> : gine_backward_kernel<1>,
         neighbour_sum_shape(op.graphs, op.width, pack), op, gradients, edge_gradient);
  if (has_table) add_edge_table_gradient(queue, op.graphs, op.width, edge_gradient, gradients.edge_table);
}

size_t aggregation_scratch(const Workload& workload) {
  return edge_table_scratch(workload, workload.gine_width);
}

}  // namespace graft::cuda
