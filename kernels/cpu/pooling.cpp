// Each graph's sum, mean, first or maximum of rows.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/pooling.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

void pool(const Pooling& op, Worker& worker) {
  const int64_t width = op.width;
  for_each_piece(worker, op.replicas, *op.graphs.graphs.count, [&](int replica, Range graphs) {
    const float* input = op.input[replica];
    for (int64_t graph = graphs.begin; graph < graphs.end; ++graph) {
      const int first = op.graphs.node_offsets[graph], end = op.end_node(graph);
      const Floats weight = splat(op.weight(graph));
      float* output = op.output[replica] + graph * width;
      for_each_vector(width, [&](int64_t i, auto lanes) GRAFT_INLINE {
        if (op.kind == Pool::max) {
          Floats largest = lanes.load(input + first * width + i);
          for (int node = first + 1; node < end; ++node)
            largest = hn::Max(largest, lanes.load(input + node * width + i));
          return lanes.store(largest, output + i);
        }
        Floats sum = zeros();
        for (int node = first; node < end; ++node) sum += lanes.load(input + node * width + i);
        lanes.store(sum * weight, output + i);
      });
    }
  });
}

void pool_backward(const Pooling& op, const float* output_gradient, float* input_gradient, Worker& worker) {
  const Range rows = worker.share(*op.graphs.nodes.count);
  for (int64_t node = rows.begin; node < rows.end; ++node) {
    const int graph = op.graphs.node_graph[node];
    float* row = input_gradient + node * op.width;
    if (op.kind == Pool::max) {
      for (int i = 0; i < op.width; ++i)
        row[i] = op.has_maximum(node, i) ? output_gradient[int64_t{graph} * op.width + i] : 0;
    } else if (node < op.end_node(graph)) {
      set_scaled(row, op.weight(graph), output_gradient + int64_t{graph} * op.width, op.width);
    } else {
      std::fill_n(row, op.width, 0.0F);
    }
  }
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(pool);
HWY_EXPORT(pool_backward);

void CpuBackend::pool(const Pooling& op) {
  team_.run_over_rows(op.replicas * *op.graphs.nodes.count, HWY_DYNAMIC_DISPATCH(pool), op);
}

void CpuBackend::pool_backward(const Pooling& op, const float* output_gradient, float* input_gradient) {
  team_.run_over_rows(*op.graphs.nodes.count, HWY_DYNAMIC_DISPATCH(pool_backward), op, output_gradient,
                      input_gradient);
}

}  // namespace graft::cpu
#endif
