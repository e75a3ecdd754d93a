// The first three powers of P = (D + I)^-1 (S + I). A row of P^k is that row of P^(k-1) times P, so
// one warp takes a query through all the powers, with its lanes across the keys.
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/teams.cuh"

namespace graft::cuda {
namespace {

__global__ void __launch_bounds__(kBlockThreads) proximity_kernel(PackedGraphs graphs, float* proximity) {
  const int node = team_row();
  if (node >= *graphs.nodes.count) return;
  const int graph = graphs.node_graph[node];
  const int first = graphs.node_offsets[graph], n = graphs.node_offsets[graph + 1] - first;
  const int query = node - first;
  const int32_t* row_offsets = graphs.undirected.row_offsets + first;
  const int32_t* neighbours = graphs.undirected.neighbours;
  const auto share = [&](int from) { return 1.0F / (row_offsets[from + 1] - row_offsets[from] + 1); };
  float* row = proximity + kProximityPowers * graphs.pair_offsets[graph] + int64_t{query} * n;

  const float own_share = share(query);
  for (int key = threadIdx.x; key < n; key += kWarp) row[key] = key == query ? own_share : 0.0F;
  __syncwarp();
  for (int edge = row_offsets[query] + threadIdx.x; edge < row_offsets[query + 1]; edge += kWarp)
    row[neighbours[edge] - first] = own_share;

  for (int power = 2; power <= kProximityPowers; ++power) {
    __syncwarp();
    const float* previous = row;
    row += int64_t{n} * n;
    const auto arriving = [&](int from) { return previous[from] == 0 ? 0.0F : previous[from] * share(from); };
    for (int key = threadIdx.x; key < n; key += kWarp) {
      float sum = arriving(key);
      for (int edge = row_offsets[key], end = row_offsets[key + 1]; edge < end; ++edge)
        sum += arriving(neighbours[edge] - first);
      row[key] = sum;
    }
  }
}

}  // namespace

void proximity(Queue queue, const PackedGraphs& graphs, float* proximity) {
  launch(queue.stream, proximity_kernel, by_rows(graphs.nodes.capacity, kWarp, 1), graphs, proximity);
}

}  // namespace graft::cuda
