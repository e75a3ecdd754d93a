// Sums over in-neighbours, a row at a time. Backward gathers over the outgoing rows, so no two threads
// write one row.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/aggregation.cpp"
#include <hwy/foreach_target.h>

#include <cmath>
#include <utility>

#include "kernels/cpu/embedding-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

// The weight of x[source] in the output at `target`, for the aggregators that are linear.
HWY_INLINE float edge_weight(const Aggregation& op, int64_t source, int64_t target) {
  const int32_t* offsets = op.graphs.incoming.row_offsets;
  const auto degree = [=](int64_t node) { return static_cast<float>(offsets[node + 1] - offsets[node]); };
  switch (op.aggregator) {
    case Aggregator::mean:
      return source == target ? 0 : 1 / degree(target);
    case Aggregator::gcn:
      return 1 / std::sqrt((degree(source) + 1) * (degree(target) + 1));
    default:
      return 1;
  }
}

// to (+)= the sum, over the row's neighbours and the row itself, of weight(node) * matrix[node].
HWY_INLINE void gather_row(const Csr& edges, int64_t row, const float* matrix, int width, const auto& weight,
                           bool accumulate, float* to) {
  const auto for_each_term = [&](const auto& add) GRAFT_INLINE {
    add(weight(row), matrix + row * width);
    for (int edge = edges.row_offsets[row], end = edges.row_offsets[row + 1]; edge < end; ++edge) {
      const int64_t node = edges.neighbours[edge];
      add(weight(node), matrix + node * width);
    }
  };
  const auto in_registers = [&]<int kVectors>() GRAFT_INLINE {
    Floats sums[kVectors];
    for (int v = 0; v < kVectors; ++v) sums[v] = accumulate ? kAll.load(to + v * kLanes) : zeros();
    for_each_term([&](float factor, const float* from) GRAFT_INLINE {
      for (int v = 0; v < kVectors; ++v)
        sums[v] = hn::MulAdd(splat(factor), kAll.load(from + v * kLanes), sums[v]);
    });
    for (int v = 0; v < kVectors; ++v) kAll.store(sums[v], to + v * kLanes);
  };
  if (width == 64) return in_registers.template operator()<64 / kLanes>();
  if (width == 80) return in_registers.template operator()<80 / kLanes>();
  for_each_term([&](float factor, const float* from) GRAFT_INLINE {
    std::exchange(accumulate, true) ? add_scaled(to, factor, from, width)
                                    : set_scaled(to, factor, from, width);
  });
}

void aggregate(const Aggregation& op, Worker& worker) {
  const int width = op.width;
  const Csr incoming = op.graphs.incoming;
  for_each_piece(worker, op.replicas, *op.graphs.nodes.count, [&](int replica, Range rows) {
    const float* input = op.input[replica];
    for (int64_t target = rows.begin; target < rows.end; ++target) {
      float* output = op.output[replica] + target * width;
      if (op.aggregator != Aggregator::gine) {
        const auto weight = [&](int64_t source) GRAFT_INLINE { return edge_weight(op, source, target); };
        gather_row(incoming, target, input, width, weight, false, output);
        continue;
      }
      set_scaled(output, 1, input + target * width, width);
      for (int edge = incoming.row_offsets[target]; edge < incoming.row_offsets[target + 1]; ++edge) {
        const int64_t source = incoming.neighbours[edge];
        const EmbeddedRow embedded(op.graphs.edge_codes, edge, op.edge_table[replica], width);
        for_each_vector(width, [=](int64_t i, auto lanes) GRAFT_INLINE {
          lanes.add(hn::Max(zeros(), lanes.load(input + source * width + i) + embedded.load(i, lanes)),
                    output + i);
        });
      }
    }
  });
}

void aggregate_backward(const Aggregation& op, const AggregationGradients& gradients, Worker& worker) {
  const int width = op.width;
  const Csr outgoing = op.graphs.outgoing;
  const Codes codes = op.graphs.edge_codes;
  const int table_size = op.edge_table && gradients.edge_table ? codes.table_rows * width : 0;
  float* table_gradient = worker.partial(table_size > 0 ? gradients.edge_table : nullptr, table_size);
  // A hub sends one gradient down all its edges, and a single running sum would round the same way each time.
  constexpr int kEdgesPerSum = 1024;
  float* recent = table_size > 0 ? worker.take(table_size) : nullptr;
  std::fill_n(recent, table_size, 0.0F);
  const auto add_recent = [=] {
    for (int i = 0; i < table_size; ++i) table_gradient[i] += std::exchange(recent[i], 0.0F);
  };
  const Range rows = worker.share(*op.graphs.nodes.count);
  for (int64_t source = rows.begin; source < rows.end; ++source) {
    float* result = gradients.input + source * width;
    if (op.aggregator != Aggregator::gine) {
      const auto weight = [&](int64_t target) GRAFT_INLINE { return edge_weight(op, source, target); };
      gather_row(outgoing, source, gradients.output, width, weight, true, result);
      continue;
    }
    add_scaled(result, 1, gradients.output + source * width, width);
    for (int entry = outgoing.row_offsets[source]; entry < outgoing.row_offsets[source + 1]; ++entry) {
      const int64_t target = outgoing.neighbours[entry];
      const float* given = gradients.output + target * width;
      const int edge = op.graphs.outgoing_edges[entry];
      const EmbeddedRow embedded(codes, edge, op.edge_table.data, width);
      const EmbeddedRow embedded_gradient(codes, edge, recent, width);
      const float* input = op.input.data + source * width;
      for_each_vector(width, [=](int64_t i, auto lanes) GRAFT_INLINE {
        const Floats message = lanes.load(input + i) + embedded.load(i, lanes);
        const Floats passed = hn::IfThenElseZero(message > zeros(), lanes.load(given + i));
        lanes.add(passed, result + i);
        embedded_gradient.add(passed, i, lanes);
      });
      if ((entry + 1) % kEdgesPerSum == 0) add_recent();
    }
  }
  add_recent();
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(aggregate);
HWY_EXPORT(aggregate_backward);

ScratchSize aggregation_scratch(const Workload& workload) {
  return {.per_worker = 2 * round_up(int64_t{workload.edge_table_rows} * workload.gine_width, kMaxLanes)};
}

void CpuBackend::aggregate(const Aggregation& op) {
  team_.run_over_rows(op.replicas * *op.graphs.nodes.count, HWY_DYNAMIC_DISPATCH(aggregate), op);
}

void CpuBackend::aggregate_backward(const Aggregation& op, const AggregationGradients& gradients) {
  team_.run_over_rows(*op.graphs.nodes.count, HWY_DYNAMIC_DISPATCH(aggregate_backward), op, gradients);
}

}  // namespace graft::cpu
#endif
