// GAT and GATv2. An edge's four heads are one short vector. Backward makes a pass over targets for the
// scores' gradients, then gathers over each source's outgoing edges.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/neighbour_attention.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

// A value per head for each edge, then for each node's self loop, then two for each node.
class HeadValues {
 public:
  HeadValues(const PackedGraphs& graphs, float* values)
      : values_(values), edges_(graphs.edge_capacity), nodes_(graphs.nodes.capacity) {}

  int64_t loop(int64_t node) const { return edges_ + node; }
  float* at(int64_t edge_or_loop) const { return values_ + kGatHeads * edge_or_loop; }
  float* as_source(int64_t node) const { return at(edges_ + nodes_ + node); }
  float* as_target(int64_t node) const { return at(edges_ + 2 * nodes_ + node); }

 private:
  float* values_;
  int64_t edges_, nodes_;
};

// Calls visit(source, slot) for the self loop and the edges into `target`.
HWY_INLINE void for_each_source(const PackedGraphs& graphs, const HeadValues& values, int64_t target,
                                const auto& visit) {
  visit(target, values.loop(target));
  for (int edge = graphs.incoming.row_offsets[target]; edge < graphs.incoming.row_offsets[target + 1];
       ++edge) {
    visit(int64_t{graphs.incoming.neighbours[edge]}, int64_t{edge});
  }
}

// Calls visit(column, lanes, head) over a row.
HWY_INLINE void for_each_head_vector(int width, const auto& visit) {
  const int head_width = width / kGatHeads;
  for (int head = 0; head < kGatHeads; ++head) {
    for_each_vector(head_width,
                    [&](int64_t i, auto lanes) GRAFT_INLINE { visit(head * head_width + i, lanes, head); });
  }
}

// The sum within each head of term(column, lanes).
HWY_INLINE Quad head_sums(int width, const auto& term) {
  const int head_width = width / kGatHeads;
  Quad sums[kGatHeads];
  for (int head = 0; head < kGatHeads; ++head) {
    Floats sum = zeros();
    for_each_vector(head_width,
                    [&](int64_t i, auto lanes) GRAFT_INLINE { sum += term(head * head_width + i, lanes); });
    sums[head] = sum_quads(sum);
  }
  const auto fold = [](Quad a, Quad b) GRAFT_INLINE {
    return hn::InterleaveLower(kQuad, a, b) + hn::InterleaveUpper(kQuad, a, b);
  };
  return fold(fold(sums[0], sums[2]), fold(sums[1], sums[3]));
}

HWY_INLINE Quad head_dots(const float* first, const float* second, int width) {
  return head_sums(width, [=](int64_t i, auto lanes)
                              GRAFT_INLINE { return lanes.load(first + i) * lanes.load(second + i); });
}

// to += factors[head] * from.
HWY_INLINE void add_by_head(float* to, const float* factors, const float* from, int width) {
  for_each_head_vector(width, [=](int64_t i, auto lanes, int head) GRAFT_INLINE {
    lanes.add(splat(factors[head]) * lanes.load(from + i), to + i);
  });
}

template <typename Vector>
HWY_INLINE Vector leaky_slope(Vector x) {
  const hn::DFromV<Vector> tag;
  return hn::IfThenElse(x > hn::Zero(tag), hn::Set(tag, 1), hn::Set(tag, kGatSlope));
}

HWY_INLINE Quad load_heads(const float* from) { return hn::LoadU(kQuad, from); }
HWY_INLINE void store_heads(Quad heads, float* to) { hn::StoreU(heads, kQuad, to); }

void score_nodes(const NeighbourAttention& op, Output saved, Worker& worker) {
  for_each_piece(worker, op.replicas, *op.graphs.nodes.count, [&](int replica, Range rows) {
    const HeadValues values(op.graphs, saved[replica]);
    for (int64_t node = rows.begin; node < rows.end; ++node) {
      const float* features = op.source[replica] + node * op.width;
      store_heads(head_dots(features, op.source_weights[replica], op.width), values.as_source(node));
      store_heads(head_dots(features, op.target_weights[replica], op.width), values.as_target(node));
    }
  });
}

HWY_INLINE Quad edge_score(const NeighbourAttention& op, int replica, const HeadValues& values,
                           int64_t source, int64_t target) {
  if (!op.target) {
    const Quad sum = load_heads(values.as_source(source)) + load_heads(values.as_target(target));
    return sum * leaky_slope(sum);
  }
  const float *from = op.source[replica] + source * op.width, *to = op.target[replica] + target * op.width;
  const float* weights = op.source_weights[replica];
  return head_sums(op.width, [=](int64_t i, auto lanes) GRAFT_INLINE {
    const Floats sum = lanes.load(from + i) + lanes.load(to + i);
    return sum * leaky_slope(sum) * lanes.load(weights + i);
  });
}

void attend_neighbours(const NeighbourAttention& op, Output saved, Worker& worker) {
  const int width = op.width;
  for_each_piece(worker, op.replicas, *op.graphs.nodes.count, [&](int replica, Range rows) {
    const HeadValues values(op.graphs, saved[replica]);
    for (int64_t target = rows.begin; target < rows.end; ++target) {
      Quad largest = hn::Set(kQuad, -INFINITY), total = hn::Zero(kQuad);
      for_each_source(op.graphs, values, target, [&](int64_t source, int64_t slot) GRAFT_INLINE {
        const Quad score = edge_score(op, replica, values, source, target);
        largest = hn::Max(largest, score);
        store_heads(score, values.at(slot));
      });
      for_each_source(op.graphs, values, target, [&](int64_t, int64_t slot) GRAFT_INLINE {
        const Quad weight = power_of_two((load_heads(values.at(slot)) - largest) * hn::Set(kQuad, kLog2E));
        total += weight;
        store_heads(weight, values.at(slot));
      });
      float* output = op.output[replica] + target * width;
      std::fill_n(output, width, 0.0F);
      for_each_source(op.graphs, values, target, [&](int64_t source, int64_t slot) GRAFT_INLINE {
        store_heads(load_heads(values.at(slot)) / total, values.at(slot));
        add_by_head(output, values.at(slot), op.source[replica] + source * width, width);
      });
    }
  });
}

// GATv2: adds the gradient that an edge's scores pass to either of its ends, and optionally to the weights.
HWY_INLINE void add_score_gradient(const NeighbourAttention& op, int64_t source, int64_t target,
                                   const float* scores, float* end, float* weights_gradient) {
  const float *from = op.source.data + source * op.width, *to = op.target.data + target * op.width;
  const float* weights = op.source_weights.data;
  for_each_head_vector(op.width, [=](int64_t i, auto lanes, int head) GRAFT_INLINE {
    const Floats sum = lanes.load(from + i) + lanes.load(to + i),
                 passed = splat(scores[head]) * leaky_slope(sum);
    lanes.add(passed * lanes.load(weights + i), end + i);
    if (weights_gradient) lanes.add(passed * sum, weights_gradient + i);
  });
}

void score_gradients(const NeighbourAttention& op, const NeighbourAttentionGradients& gradients,
                     float* scratch, Worker& worker) {
  const int width = op.width;
  const HeadValues values(op.graphs, op.saved), scores(op.graphs, scratch);
  float* weights_gradient = worker.partial(op.target ? gradients.source_weights : nullptr, width);
  const Range rows = worker.share(*op.graphs.nodes.count);
  for (int64_t target = rows.begin; target < rows.end; ++target) {
    Quad mean = hn::Zero(kQuad), at_target = hn::Zero(kQuad);
    for_each_source(op.graphs, values, target, [&](int64_t source, int64_t slot) GRAFT_INLINE {
      const Quad weight_gradient =
          head_dots(gradients.output + target * width, op.source.data + source * width, width);
      mean = hn::MulAdd(load_heads(values.at(slot)), weight_gradient, mean);
      store_heads(weight_gradient, scores.at(slot));
    });
    if (op.target) std::fill_n(gradients.target + target * width, width, 0.0F);
    for_each_source(op.graphs, values, target, [&](int64_t source, int64_t slot) GRAFT_INLINE {
      Quad score = load_heads(values.at(slot)) * (load_heads(scores.at(slot)) - mean);
      if (!op.target)
        score *= leaky_slope(load_heads(values.as_source(source)) + load_heads(values.as_target(target)));
      at_target += score;
      store_heads(score, scores.at(slot));
      if (op.target)
        add_score_gradient(op, source, target, scores.at(slot), gradients.target + target * width,
                           weights_gradient);
    });
    store_heads(at_target, scores.as_target(target));
  }
}

void source_gradients(const NeighbourAttention& op, const NeighbourAttentionGradients& gradients,
                      float* scratch, Worker& worker) {
  const int width = op.width;
  const HeadValues values(op.graphs, op.saved), scores(op.graphs, scratch);
  float* source_weights = worker.partial(op.target ? nullptr : gradients.source_weights, width);
  float* target_weights = worker.partial(op.target ? nullptr : gradients.target_weights, width);
  const Csr outgoing = op.graphs.outgoing;
  const Range rows = worker.share(*op.graphs.nodes.count);
  for (int64_t source = rows.begin; source < rows.end; ++source) {
    float* result = gradients.source + source * width;
    std::fill_n(result, width, 0.0F);
    Quad at_source = hn::Zero(kQuad);
    const auto gather = [&](int64_t target, int64_t slot) GRAFT_INLINE {
      add_by_head(result, values.at(slot), gradients.output + target * width, width);
      at_source += load_heads(scores.at(slot));
      if (op.target) add_score_gradient(op, source, target, scores.at(slot), result, nullptr);
    };
    gather(source, values.loop(source));
    for (int entry = outgoing.row_offsets[source]; entry < outgoing.row_offsets[source + 1]; ++entry) {
      gather(outgoing.neighbours[entry], op.graphs.outgoing_edges[entry]);
    }
    if (op.target) continue;
    store_heads(at_source, scores.as_source(source));
    add_by_head(result, scores.as_source(source), op.source_weights.data, width);
    add_by_head(result, scores.as_target(source), op.target_weights.data, width);
    add_by_head(source_weights, scores.as_source(source), op.source.data + source * width, width);
    add_by_head(target_weights, scores.as_target(source), op.source.data + source * width, width);
  }
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(score_nodes);
HWY_EXPORT(attend_neighbours);
HWY_EXPORT(score_gradients);
HWY_EXPORT(source_gradients);

ScratchSize neighbour_attention_scratch(const Workload& workload) {
  return {.shared = workload.replicas * neighbour_attention_saved_size(workload.nodes, workload.edges)};
}

void CpuBackend::attend_neighbours(const NeighbourAttention& op) {
  const int64_t size = neighbour_attention_saved_size(op.graphs.nodes.capacity, op.graphs.edge_capacity);
  const Output saved{op.saved != nullptr ? op.saved : team_.shared(op.replicas * size), size};
  const int64_t rows = op.replicas * *op.graphs.nodes.count;
  if (!op.target) team_.run_over_rows(rows, HWY_DYNAMIC_DISPATCH(score_nodes), op, saved);
  team_.run_over_rows(rows, HWY_DYNAMIC_DISPATCH(attend_neighbours), op, saved);
}

void CpuBackend::attend_neighbours_backward(const NeighbourAttention& op,
                                            const NeighbourAttentionGradients& gradients) {
  float* scratch =
      team_.shared(neighbour_attention_saved_size(op.graphs.nodes.capacity, op.graphs.edge_capacity));
  team_.run_over_rows(*op.graphs.nodes.count, HWY_DYNAMIC_DISPATCH(score_gradients), op, gradients, scratch);
  team_.run_over_rows(*op.graphs.nodes.count, HWY_DYNAMIC_DISPATCH(source_gradients), op, gradients, scratch);
}

}  // namespace graft::cpu
#endif
