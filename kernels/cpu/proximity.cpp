// Powers of the lazy walk: a row of P^k is the mean of the rows of P^(k-1) at a node and its neighbours.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/proximity.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

void proximity(const PackedGraphs& graphs, float* powers, Worker& worker) {
  for_each_graph_part(worker, graphs, 1, 1, [&](int, int graph, int) {
    const int first = graphs.node_offsets[graph];
    const int64_t nodes = graphs.node_offsets[graph + 1] - first;
    const int32_t *offsets = graphs.undirected.row_offsets + first,
                  *neighbours = graphs.undirected.neighbours;
    const auto step_from = [=](int64_t node) {
      return 1.0F / static_cast<float>(offsets[node + 1] - offsets[node] + 1);
    };
    float* power = powers + kProximityPowers * graphs.pair_offsets[graph];
    std::fill_n(power, nodes * nodes, 0.0F);
    for (int64_t node = 0; node < nodes; ++node) {
      const float step = step_from(node);
      power[node * nodes + node] = step;
      for (int edge = offsets[node]; edge < offsets[node + 1]; ++edge)
        power[node * nodes + neighbours[edge] - first] = step;
    }
    for (int k = 1; k < kProximityPowers; ++k, power += nodes * nodes) {
      for (int64_t node = 0; node < nodes; ++node) {
        const Floats step = splat(step_from(node));
        for_each_vector(nodes, [=](int64_t key, auto lanes) GRAFT_INLINE {
          Floats sum = lanes.load(power + node * nodes + key);
          for (int edge = offsets[node]; edge < offsets[node + 1]; ++edge) {
            sum += lanes.load(power + (neighbours[edge] - first) * nodes + key);
          }
          lanes.store(sum * step, power + (nodes + node) * nodes + key);
        });
      }
    }
  });
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(proximity);

void CpuBackend::proximity(const PackedGraphs& graphs, float* proximity) {
  team_.run_over_rows(*graphs.nodes.count, HWY_DYNAMIC_DISPATCH(proximity), graphs, proximity);
}

}  // namespace graft::cpu
#endif
