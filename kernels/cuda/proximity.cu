// The first three powers of P = (D + I)^-1 (S + I), with a warp per query and its lanes across the keys.
// In small graphs P^k is P^(k-1) P, so a warp takes its row through all the powers in one launch. That reads
// the row at scattered places, so large graphs take P P^(k-1), a launch for each power, and read whole lines.
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/teams.cuh"

namespace graft::cuda {
namespace {

constexpr int kLargestInOneLaunch = 512;  // up to here, the rows of a Turing card's resident warps fit its L2

__global__ void __launch_bounds__(kBlockThreads) all_powers_kernel(PackedGraphs graphs, float* proximity) {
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

// blockIdx.y is a tile of keys. Blocks start tile by tile, so the columns that they read stay in the cache.
__global__ void __launch_bounds__(kBlockThreads)
    one_power_kernel(PackedGraphs graphs, int power, float* proximity) {
  const int node = team_row(), key = tile_column<1>(blockIdx.y);
  if (node >= *graphs.nodes.count) return;
  const int graph = graphs.node_graph[node];
  const int first = graphs.node_offsets[graph], n = graphs.node_offsets[graph + 1] - first;
  if (key >= n) return;
  float* column = proximity + kProximityPowers * graphs.pair_offsets[graph] + key;
  const auto cell = [&](int of_power, int query) {
    return ((of_power - 1) * int64_t{n} + query - first) * n;
  };
  const auto previous = [&](int query) {
    return power == 1 ? static_cast<float>(query - first == key) : column[cell(power - 1, query)];
  };
  const int begin = graphs.undirected.row_offsets[node], end = graphs.undirected.row_offsets[node + 1];
  float sum = previous(node);
#pragma unroll 4
  for (int edge = begin; edge < end; ++edge) sum += previous(graphs.undirected.neighbours[edge]);
  column[cell(power, node)] = sum / (end - begin + 1);
}

}  // namespace

void proximity(Queue queue, const PackedGraphs& graphs, float* proximity) {
  LaunchShape shape = by_rows(graphs.nodes.capacity, kWarp, 1);
  if (graphs.largest_graph <= kLargestInOneLaunch)
    return launch(queue.stream, all_powers_kernel, shape, graphs, proximity);
  shape.grid.y = ceil_div(graphs.largest_graph, kWarp);
  for (int power = 1; power <= kProximityPowers; ++power)
    launch(queue.stream, one_power_kernel, shape, graphs, power, proximity);
}

}  // namespace graft::cuda
