// A sum over each row of a CSR, whatever its degrees. A team takes one row and one tile of columns; its
// lanes read the row's entries side by side, and hand them round. A heavy row is shared out among all the
// teams of its block instead. blockIdx.y is the tile, so a large graph's tile stays in L2 while it is used.
#pragma once

#include <algorithm>

#include "kernels/cuda/crews.cuh"

namespace graft::cuda {

inline LaunchShape neighbour_sum_shape(const PackedGraphs& graphs, int width, int pack, int replicas = 1) {
  constexpr int kLeastLanes = 8, kHubTileColumns = 64;
  const bool hubs = may_have_hubs(graphs);
  const int columns = std::max(hubs ? std::min(width, kHubTileColumns) : width, kLeastLanes * pack);
  const dim3 block = team_block(columns, pack);
  return {dim3(ceil_div(graphs.nodes.capacity, block.y), ceil_div(width, block.x * pack), replicas), block,
          hubs ? team_sum_bytes(pack) : 0};
}

// The entries [begin, end) of `row`, kAhead loads at a time. The whole warp calls it.
template <int V, int kAhead, typename Terms>
__device__ Pack<V> sum_entries(const Terms& terms, int row, int begin, int end, int column) {
  const int lanes = blockDim.x;
  Pack<V> sum{};
  for (int first = begin; __any_sync(kAllLanes, first < end); first += lanes) {
    const int count = min(end - first, lanes), lane = threadIdx.x;
    const int neighbour = lane < count ? terms.csr.neighbours[first + lane] : 0;
    const float weight = lane < count ? terms.weight(neighbour) : 0.0F;
    const int wanted = column < terms.width ? count : 0;
    for (int done = 0; __any_sync(kAllLanes, done < count); done += kAhead) {
      Pack<V> packs[kAhead];
#pragma unroll
      for (int j = 0; j < kAhead; ++j) {
        const int node = __shfl_sync(kAllLanes, neighbour, done + j, lanes);
        packs[j] =
            done + j < wanted ? load<V>(terms.gathered + column + int64_t{node} * terms.width) : Pack<V>{};
      }
#pragma unroll
      for (int j = 0; j < kAhead; ++j) {
        const float factor = __shfl_sync(kAllLanes, weight, done + j, lanes);
        if (done + j < wanted) sum += factor * terms.term(packs[j], row, first + done + j, column);
      }
    }
  }
  return sum;
}

// The sum of this team's row if that is heavy, and otherwise zero. The whole block calls it.
template <int V, typename Terms>
__device__ Pack<V> sum_heavy_rows(const PackedGraphs& graphs, const Terms& terms, int column) {
  const int teams = blockDim.y, own_team = threadIdx.y;
  Pack<V> sum{};
  for (int team = 0; team < teams; ++team) {
    const int row = row_of_team(graphs, team);
    if (row >= graphs.nodes.capacity) break;
    const int begin = terms.csr.row_offsets[row], end = terms.csr.row_offsets[row + 1];
    if (end - begin <= kHeavyDegree) continue;
    const int share = (end - begin + teams - 1) / teams, first = begin + own_team * share;
    const Pack<V> total = Crew{own_team, teams}.sum(
        sum_entries<V, Terms::kHeavyAhead>(terms, row, first, min(first + share, end), column));
    if (team == own_team) sum = total;
  }
  return sum;
}

// Sets each row of `matrix` to terms.finish(row, column, sum), and the tail to zero, where
//   sum = terms.own(row, column) + the sum over the row's entries in terms.csr of
//         terms.weight(neighbour) * terms.term(the neighbour's pack of terms.gathered, row, entry, column)
template <int V, typename Terms>
__device__ void write_neighbour_sums(const PackedGraphs& graphs, const Terms& terms, float* matrix) {
  constexpr int kLightAhead = 4;
  const int row = row_of_team(graphs, threadIdx.y), column = tile_column<V>(blockIdx.y);
  const bool has_row = row < graphs.nodes.capacity, has_cells = has_row && column < terms.width;
  const int begin = has_row ? terms.csr.row_offsets[row] : 0;
  const int end = has_row ? terms.csr.row_offsets[row + 1] : 0;
  const bool in_tail = row >= *graphs.nodes.count,
             heavy = may_have_hubs(graphs) && end - begin > kHeavyDegree;

  Pack<V> sum{};
  if (may_have_hubs(graphs) && __syncthreads_or(heavy)) sum = sum_heavy_rows<V>(graphs, terms, column);
  const Pack<V> own = has_cells ? terms.own(row, column) : Pack<V>{};
  sum += sum_entries<V, kLightAhead>(terms, row, begin, heavy ? begin : end, column);
  if (has_cells)
    store(matrix + int64_t{row} * terms.width + column,
          in_tail ? Pack<V>{} : terms.finish(row, column, own + sum));
}

}  // namespace graft::cuda
