// GAT and GATv2. Forward is one kernel with a warp per target and eight lanes per head: it scores the
// edges, then sums the sources under their softmax. Backward finds the scores' gradients in the same
// way, then gathers every other gradient by columns, over the edges in both directions.
// All three share a hub's edges among the teams of its block.
#include <cfloat>
#include <cmath>

#include "kernels/cuda/crews.cuh"
#include "kernels/cuda/operations.hpp"

namespace graft::cuda {
namespace {

constexpr int kHeadLanes = kWarp / kGatHeads;

__device__ float leaky_slope(float x) { return x > 0 ? 1.0F : kGatSlope; }

template <int V>
__device__ Pack<V> leaky_slopes(Pack<V> pack) {
  for (int i = 0; i < V; ++i) pack[i] = leaky_slope(pack[i]);
  return pack;
}

// A link is an edge or a node's self loop. Scores and their gradients are [links, kGatHeads], with the
// self loops after the edges. The saved buffer holds the scores, then a log-sum for each node and head.
int64_t link_floats(int64_t nodes, int64_t edges) { return kGatHeads * (edges + nodes); }

// One head's view of the links, and one team's share of them.
struct Links {
  const PackedGraphs& graphs;
  int head;
  Crew crew;

  __device__ int64_t slot(int64_t link) const { return link * kGatHeads + head; }
  __device__ int64_t self_slot(int node) const { return slot(int64_t{graphs.edge_capacity} + node); }
  __device__ int64_t log_sum_slot(int node) const {
    return self_slot(node) + int64_t{kGatHeads} * graphs.nodes.capacity;
  }

  // Both call visit(the node at the other end, the link's slot).
  template <typename Visit>
  __device__ void into(int target, Visit visit) const {
    if (crew.rank == 0) visit(target, self_slot(target));
    const Csr& rows = graphs.incoming;
    for (int edge = rows.row_offsets[target] + crew.rank, end = rows.row_offsets[target + 1]; edge < end;
         edge += crew.size)
      visit(rows.neighbours[edge], slot(edge));
  }
  template <typename Visit>
  __device__ void out_of(int source, Visit visit) const {
    if (crew.rank == 0) visit(source, self_slot(source));
    const Csr& rows = graphs.outgoing;
    for (int entry = rows.row_offsets[source] + crew.rank, end = rows.row_offsets[source + 1]; entry < end;
         entry += crew.size)
      visit(rows.neighbours[entry], slot(graphs.outgoing_edges[entry]));
  }
};

// This lane's share of its head's columns.
template <int V>
struct HeadLane {
  int head, lane, width;

  __device__ explicit HeadLane(int row_width)
      : head(threadIdx.x / kHeadLanes), lane(threadIdx.x % kHeadLanes), width(row_width) {}

  template <typename Visit>
  __device__ void for_columns(Visit visit) const {
    const int head_width = width / kGatHeads;
    for (int i = lane * V; i < head_width; i += kHeadLanes * V) visit(head * head_width + i);
  }
  // Of term(column) over the head. The whole warp calls it.
  template <typename Term>
  __device__ float sum(Term term) const {
    Pack<V> sums{};
    for_columns([&](int column) { sums += term(column); });
    return lane_sum(sums.sum(), kHeadLanes);
  }
};

template <int V>
__device__ Pack<V> cells(const float* matrix, int width, int row, int column) {
  return load<V>(matrix + int64_t{row} * width + column);
}

__device__ int degree(const Csr& rows, int node) {
  return rows.row_offsets[node + 1] - rows.row_offsets[node];
}

// Calls work(target, crew) for the block's targets, some of which may be past the capacity.
template <typename Work>
__device__ void share_targets(const PackedGraphs& graphs, Work work) {
  share_rows(
      graphs, [&](int team) { return row_of_team(graphs, team); },
      [&](int row) { return degree(graphs.incoming, row); }, work);
}

LaunchShape by_targets(const NeighbourAttention& op, int pack) {
  LaunchShape shape = by_rows(op.graphs.nodes.capacity, kWarp, 1, op.replicas);
  shape.shared_bytes = may_have_hubs(op.graphs) ? team_sum_bytes(pack) : 0;
  return shape;
}

template <int V>
__device__ void attend_target(const NeighbourAttention& op, const Output& all_scores, int target, Crew crew) {
  const int replica = blockIdx.z, width = op.width;
  if (target >= op.graphs.nodes.capacity) return;
  const HeadLane<V> lane(width);
  float* output = op.output[replica] + int64_t{target} * width;
  if (target >= *op.graphs.nodes.count) {
    lane.for_columns([&](int column) { store(output + column, Pack<V>{}); });
    return;
  }

  const Links links{op.graphs, lane.head, crew};
  const float *sources = op.source[replica], *targets = op.target[replica],
              *weights = op.source_weights[replica];
  float* scores = all_scores[replica];
  const auto projection = [&](const float* direction, int node) {
    return lane.sum(
        [&](int column) { return load<V>(direction + column) * cells<V>(sources, width, node, column); });
  };
  const float target_term = targets ? 0.0F : projection(op.target_weights[replica], target);
  const auto score_of = [&](int source) {
    if (targets)
      return lane.sum([&](int column) {
        const Pack<V> joint =
            cells<V>(sources, width, source, column) + cells<V>(targets, width, target, column);
        return load<V>(weights + column) * (leaky_slopes(joint) * joint);
      });
    const float joint = projection(weights, source) + target_term;
    return leaky_slope(joint) * joint;
  };

  float largest = -FLT_MAX, total = 0;
  links.into(target, [&](int source, int64_t slot) {
    const float score = score_of(source), previous_largest = largest;
    if (lane.lane == 0) scores[slot] = score;
    largest = fmaxf(largest, score);
    total = total * __expf(previous_largest - largest) + __expf(score - largest);
  });
  const float own_largest = largest;
  largest = crew.reduce(largest, [](float first, float second) { return fmaxf(first, second); });
  total = crew.sum(total * __expf(own_largest - largest));
  if (op.saved && lane.lane == 0 && crew.rank == 0)
    op.saved[links.log_sum_slot(target)] = largest + logf(total);
  __syncwarp();

  // Every lane goes round as often, since a crew's sum has barriers.
  const int head_width = width / kGatHeads;
  for (int first = 0; first < head_width; first += kHeadLanes * V) {
    const int place = first + lane.lane * V, column = lane.head * head_width + place;
    Pack<V> sum{};
    if (place < head_width) {
      links.into(target, [&](int source, int64_t slot) {
        sum += __expf(scores[slot] - largest) * cells<V>(sources, width, source, column);
      });
    }
    sum = crew.sum(sum);
    if (place < head_width && crew.rank == 0) store(output + column, (1 / total) * sum);
  }
}

template <int V>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks - 2)
    attend_neighbours_kernel(const NeighbourAttention op, const Output scores) {
  share_targets(op.graphs, [&](int target, Crew crew) { attend_target<V>(op, scores, target, crew); });
}

// For GAT these are gradients of the scores before the leaky relu, which keeps their signs.
template <int V>
__device__ void write_score_gradients(const NeighbourAttention& op, const float* output_gradient,
                                      float* score_gradients, int target, Crew crew) {
  const int width = op.width;
  const HeadLane<V> lane(width);
  const Links links{op.graphs, lane.head, crew};
  const float log_sum = op.saved[links.log_sum_slot(target)];

  float expected = 0;
  links.into(target, [&](int source, int64_t slot) {
    const float gradient = lane.sum([&](int column) {
      return cells<V>(output_gradient, width, target, column) *
             cells<V>(op.source.data, width, source, column);
    });
    expected += __expf(op.saved[slot] - log_sum) * gradient;
    if (lane.lane == 0) score_gradients[slot] = gradient;
  });
  expected = crew.sum(expected);
  if (lane.lane != 0) return;
  links.into(target, [&](int, int64_t slot) {
    const float score = op.saved[slot];
    score_gradients[slot] = __expf(score - log_sum) * (score_gradients[slot] - expected) *
                            (op.target ? 1.0F : leaky_slope(score));
  });
}

template <int V>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks - 2)
    score_gradient_kernel(const NeighbourAttention op, const float* output_gradient, float* score_gradients) {
  share_targets(op.graphs, [&](int target, Crew crew) {
    if (target < *op.graphs.nodes.count)
      write_score_gradients<V>(op, output_gradient, score_gradients, target, crew);
  });
}

// What one node gives each gradient, in one pack of columns.
template <int V>
struct NodeGradients {
  Pack<V> source, target, source_weights, target_weights;
};

template <int V>
__device__ NodeGradients<V> node_gradients(const NeighbourAttention& op, const float* output_gradient,
                                           const float* score_gradients, int node, int column, Crew crew) {
  const Links links{op.graphs, column / (op.width / kGatHeads), crew};
  const auto at = [&](const float* matrix, int row) { return cells<V>(matrix, op.width, row, column); };
  const Pack<V> own = at(op.source.data, node), weights = load<V>(op.source_weights.data + column);
  NodeGradients<V> result{};
  links.out_of(node, [&](int target, int64_t slot) {
    result.source +=
        __expf(op.saved[slot] - op.saved[links.log_sum_slot(target)]) * at(output_gradient, target);
    if (op.target) {
      result.source += score_gradients[slot] * weights * leaky_slopes(own + at(op.target.data, target));
    } else {
      result.source += score_gradients[slot] * weights;
      result.source_weights += score_gradients[slot] * own;
    }
  });
  links.into(node, [&](int source, int64_t slot) {
    if (op.target) {
      const Pack<V> joint = at(op.source.data, source) + at(op.target.data, node);
      const Pack<V> gradient = score_gradients[slot] * leaky_slopes(joint);
      result.target += gradient * weights;
      result.source_weights += gradient * joint;
    } else {
      result.source += score_gradients[slot] * load<V>(op.target_weights.data + column);
      result.target_weights += score_gradients[slot] * own;
    }
  });
  return result;
}

template <int V>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks - 2)
    node_gradient_kernel(NeighbourAttention op, NeighbourAttentionGradients gradients,
                         const float* score_gradients, float* partials) {
  const Rows& nodes = op.graphs.nodes;
  const int column = tile_column<V>(blockIdx.x);
  Pack<V> source_weights{}, target_weights{};
  const auto add_node = [&](int node, Crew crew) {
    NodeGradients<V> given{};
    if (node < *nodes.count && column < op.width)
      given = node_gradients<V>(op, gradients.output, score_gradients, node, column, crew);
    source_weights += given.source_weights;
    target_weights += given.target_weights;
    given.source = crew.sum(given.source);
    if (op.target) given.target = crew.sum(given.target);
    if (node >= nodes.capacity || column >= op.width || crew.rank != 0) return;
    const int64_t at = int64_t{node} * op.width + column;
    store(gradients.source + at, given.source);
    if (op.target) store(gradients.target + at, given.target);
  };
  const auto links = [&](int node) {
    return max(degree(op.graphs.incoming, node), degree(op.graphs.outgoing, node));
  };
  for_slice_rows(nodes.capacity, [&](int own) {
    const int first = own - static_cast<int>(threadIdx.y);
    share_rows(op.graphs, [&](int team) { return first + team; }, links, add_node);
  });
  float* sums = partials + int64_t{blockIdx.y} * 2 * op.width;
  store_team_sum(sums, column, op.width, source_weights);
  if (!op.target) store_team_sum(sums + op.width, column, op.width, target_weights);
}

}  // namespace

void attend_neighbours(Queue queue, const NeighbourAttention& op) {
  const int nodes = op.graphs.nodes.capacity;
  const int64_t floats = link_floats(nodes, op.graphs.edge_capacity);
  const Output scores{op.saved ? op.saved : queue.take<float>(op.replicas * floats), floats};
  const int pack =
      pack_width(op.width / kGatHeads, op.source, op.target, op.source_weights, op.target_weights, op.output);
  launch(queue.stream, pack == 4 ? attend_neighbours_kernel<4> : attend_neighbours_kernel<1>,
         by_targets(op, pack), op, scores);
}

void attend_neighbours_backward(Queue queue, const NeighbourAttention& op,
                                const NeighbourAttentionGradients& gradients) {
  const int nodes = op.graphs.nodes.capacity;
  const int pack = pack_width(op.width / kGatHeads, op.source, op.target, op.source_weights,
                              op.target_weights, gradients.output, gradients.source, gradients.target);
  auto* score_gradients = queue.take<float>(link_floats(nodes, op.graphs.edge_capacity));
  launch(queue.stream, pack == 4 ? score_gradient_kernel<4> : score_gradient_kernel<1>, by_targets(op, pack),
         op, gradients.output, score_gradients);

  const LaunchShape shape = by_columns(nodes, op.width, pack);
  PartialSums partials{.count = static_cast<int>(shape.grid.y),
                       .first = {gradients.source_weights, op.width},
                       .second = {op.target ? nullptr : gradients.target_weights, op.width}};
  partials.data = take_partial_sums(queue, partials);
  launch(queue.stream, pack == 4 ? node_gradient_kernel<4> : node_gradient_kernel<1>, shape, op, gradients,
         score_gradients, partials.data);
  add_partial_sums(queue, partials);
}

size_t neighbour_attention_scratch(const Workload& workload) {
  return scratch_for<float>(workload.replicas * link_floats(workload.nodes, workload.edges)) +
         scratch_for<float>(int64_t{std::min(workload.nodes, kMaxRowSlices)} * 2 * workload.width);
}

}  // namespace graft::cuda
