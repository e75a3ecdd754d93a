// A bidirectional GRU. A thread takes one direction, whose weights it packs once and keeps in its own cache.
// It steps through its graphs together, longest first, so that those still running are the first rows.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/recurrence.cpp"
#include <hwy/foreach_target.h>

#include <numeric>

#include "kernels/cpu/gemm-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

// A product whose right matrix is packed once, for many left ones.
class RepeatedProduct {
 public:
  static constexpr int kColumns = (kThirtyTwoRegisters ? 4 : kPanelVectors) * kLanes;

  static int64_t panel_count(const Product& product) {
    return divide_up(product.depth, kPanelDepth) * divide_up(product.columns, kColumns);
  }

  RepeatedProduct(const Product& product, Panel* panels, float* packed) : product_(product), panels_(panels) {
    for (int64_t k = 0; k < product.depth; k += kPanelDepth) {
      for (int64_t column = 0; column < product.columns; column += kColumns, ++panels) {
        *panels = {.column = column,
                   .columns = std::min<int64_t>(kColumns, product.columns - column),
                   .depth = std::min<int64_t>(kPanelDepth, product.depth - k),
                   .left = product.left + k,
                   .bias = product.bias && k == 0 ? product.bias + column : nullptr,
                   .accumulate = product.accumulate || k > 0};
        prepare_right(product, k, *panels, packed);
        packed += panels->depth * round_up(panels->columns, kLanes);
      }
    }
  }

  void multiply(int rows) {
    product_.rows = rows;
    for (int64_t panel = 0; panel < panel_count(product_); ++panel)
      multiply_any_panel(product_, panels_[panel]);
  }

 private:
  Product product_;
  const Panel* panels_;
};

// A thread's memory, and its share of the graphs in one direction.
struct Sweep {
  Sweep(const Recurrence& op, Worker& worker)
      : graphs(worker.take<int32_t>(op.graphs.graphs.capacity)),
        states(worker.take(int64_t{op.graphs.graphs.capacity} * op.width)),
        hidden(worker.take(int64_t{op.graphs.graphs.capacity} * kGates * op.width)),
        packed(worker.take(kGates * round_up(op.width, kLanes) * round_up(op.width, kLanes))),
        panels(worker.take<Panel>(std::max(RepeatedProduct::panel_count({0, op.width, kGates * op.width}),
                                           RepeatedProduct::panel_count({0, kGates * op.width, op.width})))) {
  }

  // Calls visit(replica, direction) for each share that this worker has, with `graphs` and `count` set.
  void for_each_share(const Recurrence& op, const Worker& worker, const auto& visit) {
    const int parts = static_cast<int>(divide_up(worker.count(), 2 * op.replicas)),
              all = *op.graphs.graphs.count;
    const Range tasks = worker.share(2 * op.replicas * parts);
    for (auto task = static_cast<int>(tasks.begin); task < tasks.end; ++task) {
      std::iota(graphs, graphs + all, 0);
      std::sort(graphs, graphs + all,
                [&](int a, int b) { return std::pair(op.length(b), a) < std::pair(op.length(a), b); });
      count = 0;
      for (int rank = task % parts; rank < all; rank += parts) graphs[count++] = graphs[rank];
      if (count > 0) visit(task / parts / 2, task / parts % 2);
    }
  }

  int running_at(const Recurrence& op, int step) const {
    return static_cast<int>(
        std::partition_point(graphs, graphs + count, [&](int graph) { return op.length(graph) > step; }) -
        graphs);
  }

  int32_t* graphs;
  int count = 0;
  float *states, *hidden, *packed;  // a row for each graph, and the weights
  Panel* panels;
};

// `saved` is optional.
HWY_INLINE void step_forward(int width, const float* gates, const float* hidden, float* state, float* output,
                             float* saved) {
  for_each_vector(width, [=](int64_t i, auto lanes) GRAFT_INLINE {
    const Floats reset = sigmoid(lanes.load(gates + i) + lanes.load(hidden + i));
    const Floats keep = sigmoid(lanes.load(gates + width + i) + lanes.load(hidden + width + i));
    const Floats recalled = lanes.load(hidden + 2 * width + i);
    const Floats inner = hn::MulAdd(reset, recalled, lanes.load(gates + 2 * width + i));
    const Floats candidate = hn::MulSub(splat(2), sigmoid(inner + inner), splat(1));
    const Floats next = hn::MulAdd(keep, lanes.load(state + i) - candidate, candidate);
    lanes.store(next, state + i);
    lanes.store(next, output + i);
    if (!saved) return;
    lanes.store(reset, saved + i);
    lanes.store(keep, saved + width + i);
    lanes.store(candidate, saved + 2 * width + i);
    lanes.store(recalled, saved + 3 * width + i);
  });
}

void recur(const Recurrence& op, Worker& worker) {
  const int64_t width = op.width, gate_width = kGates * width;
  Sweep sweep(op, worker);
  sweep.for_each_share(op, worker, [&](int replica, int direction) {
    RepeatedProduct product({.columns = gate_width,
                             .depth = width,
                             .left = sweep.states,
                             .left_row_stride = width,
                             .left_depth_stride = 1,
                             .right = op.weight[replica] + direction * gate_width * width,
                             .right_transposed = true,
                             .bias = op.bias[replica] + direction * gate_width,
                             .result = sweep.hidden},
                            sweep.panels, sweep.packed);
    for (int row = 0; row < sweep.count; ++row)
      std::copy_n(op.start[replica] + sweep.graphs[row] * width, width, sweep.states + row * width);
    for (int step = 0; step < op.length(sweep.graphs[0]); ++step) {
      const int running = sweep.running_at(op, step);
      product.multiply(running);
      for (int row = 0; row < running; ++row) {
        const int64_t at = (2 * op.node_at(sweep.graphs[row], direction, step) + direction) * width;
        step_forward(op.width, op.gates[replica] + kGates * at, sweep.hidden + row * gate_width,
                     sweep.states + row * width, op.output[replica] + at,
                     op.saved_gates ? op.saved_gates + kSavedGates * at : nullptr);
      }
    }
  });
}

// `carried` comes as what later steps give the state, and leaves as what passes by the weights to the one
// before.
HWY_INLINE void step_backward(int width, const float* saved, const float* before, const float* given,
                              float* carried, float* gates, float* hidden) {
  for_each_vector(width, [=](int64_t i, auto lanes) GRAFT_INLINE {
    const Floats one = splat(1), reset = lanes.load(saved + i), keep = lanes.load(saved + width + i);
    const Floats candidate = lanes.load(saved + 2 * width + i),
                 slope = lanes.load(carried + i) + lanes.load(given + i);
    const Floats inner = slope * (one - keep) * hn::NegMulAdd(candidate, candidate, one);
    const Floats slopes[kGates] = {inner * lanes.load(saved + 3 * width + i) * reset * (one - reset),
                                   slope * (lanes.load(before + i) - candidate) * keep * (one - keep), inner};
    for (int gate = 0; gate < kGates; ++gate) {
      lanes.store(slopes[gate], gates + gate * width + i);
      lanes.store(gate == 2 ? inner * reset : slopes[gate], hidden + gate * width + i);
    }
    lanes.store(slope * keep, carried + i);
  });
}

void recur_backward(const Recurrence& op, const RecurrenceGradients& gradients, Worker& worker) {
  const int64_t width = op.width, gate_width = kGates * width;
  Sweep sweep(op, worker);
  sweep.for_each_share(op, worker, [&](int /*replica*/, int direction) {
    RepeatedProduct product({.columns = width,
                             .depth = gate_width,
                             .left = sweep.hidden,
                             .left_row_stride = gate_width,
                             .left_depth_stride = 1,
                             .right = op.weight.data + direction * gate_width * width,
                             .accumulate = true,
                             .result = sweep.states},
                            sweep.panels, sweep.packed);
    std::fill_n(sweep.states, sweep.count * width, 0.0F);
    for (int step = op.length(sweep.graphs[0]) - 1; step >= 0; --step) {
      const int running = sweep.running_at(op, step);
      for (int row = 0; row < running; ++row) {
        const int64_t node = op.node_at(sweep.graphs[row], direction, step),
                      at = (2 * node + direction) * width;
        const float* before = op.state_before(sweep.graphs[row], direction, step);
        float* hidden = sweep.hidden + row * gate_width;
        step_backward(op.width, op.saved_gates + kSavedGates * at, before, gradients.output + at,
                      sweep.states + row * width, gradients.gates + kGates * at, hidden);
        std::copy_n(hidden, gate_width, gradients.hidden[direction] + node * gate_width);
        std::copy_n(before, width, gradients.states[direction] + node * width);
      }
      product.multiply(running);
    }
    for (int row = 0; row < sweep.count; ++row)
      std::copy_n(sweep.states + row * width, width, gradients.start[direction] + sweep.graphs[row] * width);
  });
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(recur);
HWY_EXPORT(recur_backward);

ScratchSize recurrence_scratch(const Workload& workload) {
  const int64_t width = round_up(workload.recurrent_width, kMaxLanes);
  if (width == 0) return {};
  // A panel has at least 12 columns, and its description takes 16 floats.
  const int64_t panels = 2 * kGates * width * divide_up(width, HWY_NAMESPACE::kPanelDepth);
  return {.per_worker = round_up(workload.graphs, kMaxLanes) * (1 + (1 + kGates) * width) +
                        kGates * width * width + panels};
}

void CpuBackend::recur(const Recurrence& op) {
  team_.run_over_rows(op.replicas * *op.graphs.nodes.count, HWY_DYNAMIC_DISPATCH(recur), op);
}

void CpuBackend::recur_backward(const Recurrence& op, const RecurrenceGradients& gradients) {
  team_.run_over_rows(*op.graphs.nodes.count, HWY_DYNAMIC_DISPATCH(recur_backward), op, gradients);
}

}  // namespace graft::cpu
#endif
