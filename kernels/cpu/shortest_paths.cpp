// Hop counts from a vector's worth of sources at once, a byte each. A node is queued whenever its
// distance to any of them falls, so the search spreads breadth first.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/shortest_paths.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

inline constexpr int kSources = kLanes * sizeof(float);

struct Search {
  uint8_t* hops;   // [nodes, kSources]
  int32_t* queue;  // a ring with a spare slot
  uint8_t* queued;
};

inline void search_from(const Csr& edges, int first_node, int nodes, int first_source, int sources,
                        const Search& search) {
  const hn::Repartition<uint8_t, FloatTag> bytes;
  const auto [hops, queue, queued] = search;
  std::fill_n(hops, int64_t{nodes} * kSources, kUnreachable);
  std::fill_n(queued, nodes, 0);
  for (int lane = 0; lane < sources; ++lane) {
    hops[(first_source + lane) * kSources + lane] = 0;
    queue[lane] = first_source + lane;
    queued[first_source + lane] = 1;
  }
  for (int head = 0, tail = sources; head != tail; head = head == nodes ? 0 : head + 1) {
    const int node = queue[head];
    queued[node] = 0;
    const auto own = hn::Load(bytes, hops + node * kSources);
    const auto one_more = hn::SaturatedAdd(own, hn::Set(bytes, 1));
    const auto offered = hn::Max(own, hn::Min(one_more, hn::Set(bytes, kFarthest)));
    const int end = edges.row_offsets[first_node + node + 1];
    for (int edge = edges.row_offsets[first_node + node]; edge < end; ++edge) {
      const int neighbour = edges.neighbours[edge] - first_node;
      const auto before = hn::Load(bytes, hops + neighbour * kSources), after = hn::Min(before, offered);
      hn::Store(after, bytes, hops + neighbour * kSources);
      const int joins = static_cast<int>(!hn::AllTrue(bytes, before == after)) & (queued[neighbour] ^ 1);
      queue[tail] = neighbour;
      queued[neighbour] |= joins;
      tail = tail + joins > nodes ? 0 : tail + joins;
    }
  }
}

void shortest_paths(const PackedGraphs& graphs, uint8_t* distance, Worker& worker) {
  const int64_t largest = graphs.largest_graph;
  const Search search{worker.take<uint8_t>(largest * kSources), worker.take<int32_t>(largest + 1),
                      worker.take<uint8_t>(largest)};
  const int parts = largest >= kLargeGraph ? worker.count() : 1;
  for_each_graph_part(worker, graphs, 1, parts, [&](int, int graph, int part) {
    const int first_node = graphs.node_offsets[graph], nodes = graphs.node_offsets[graph + 1] - first_node;
    for (int source = part * kSources; source < nodes; source += parts * kSources) {
      const int sources = std::min(kSources, nodes - source);
      search_from(graphs.undirected, first_node, nodes, source, sources, search);
      for (int64_t node = 0; node < nodes; ++node) {
        std::copy_n(search.hops + node * kSources, sources,
                    distance + graphs.pair_offsets[graph] + node * nodes + source);
      }
    }
  });
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(shortest_paths);

ScratchSize shortest_paths_scratch(const Workload& workload) {
  return {.per_worker = (kMaxLanes + 2) * (int64_t{workload.largest_graph} + 2)};
}

void CpuBackend::shortest_paths(const PackedGraphs& graphs, uint8_t* distance) {
  team_.run_over_rows(*graphs.nodes.count, HWY_DYNAMIC_DISPATCH(shortest_paths), graphs, distance);
}

}  // namespace graft::cpu
#endif
