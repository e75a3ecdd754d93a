// Who works on a row of a graph's edges: one team or, for a hub, all the teams of its block.
#pragma once

#include "kernels/cuda/teams.cuh"

namespace graft::cuda {

inline constexpr int kLargestWithoutHubs = 256;  // in nodes: up to here, no row is treated as heavy
inline constexpr int kHeavyDegree = 64;

__host__ __device__ inline bool may_have_hubs(const PackedGraphs& graphs) {
  return graphs.largest_graph > kLargestWithoutHubs;
}

// Hubs often have adjacent numbers, so where there may be any, adjacent rows go to different blocks.
__device__ inline int row_of_team(const PackedGraphs& graphs, int team) {
  return may_have_hubs(graphs) ? team * gridDim.x + blockIdx.x : blockIdx.x * blockDim.y + team;
}

struct Crew {
  // Over the same lane of each team, in order. All the crew calls it, with team_sum_bytes() of shared memory.
  template <typename T, typename Join>
  __device__ T reduce(T value, Join join) const {
    if (size == 1) return value;
    T* values = shared_memory<T>() + threadIdx.x;
    values[rank * blockDim.x] = value;
    __syncthreads();
    value = values[0];
    for (int team = 1; team < size; ++team) value = join(value, values[team * blockDim.x]);
    __syncthreads();
    return value;
  }
  template <typename T>
  __device__ T sum(T value) const {
    return reduce(value, [](T first, T second) { return first + second; });
  }

  int rank = 0, size = 1;
};

// Calls work(row, crew) for row_of(team) of each team: the light ones side by side, then the heavy in turn.
// The whole block calls it. `degree` is asked only of rows within the count.
template <typename RowOf, typename Degree, typename Work>
__device__ void share_rows(const PackedGraphs& graphs, RowOf row_of, Degree degree, Work work) {
  const auto heavy = [&](int row) {
    return may_have_hubs(graphs) && row < *graphs.nodes.count && degree(row) > kHeavyDegree;
  };
  const int team = threadIdx.y, teams = blockDim.y;
  const int turns = may_have_hubs(graphs) && __syncthreads_or(heavy(row_of(team))) ? teams : 0;
#pragma unroll 1
  for (int turn = -1; turn < turns; ++turn) {
    const int row = row_of(turn < 0 ? team : turn);
    if (heavy(row) == (turn >= 0)) work(row, turn < 0 ? Crew{} : Crew{team, teams});
  }
}

}  // namespace graft::cuda
