// How blocks cover a matrix. A team is the blockDim.x lanes, a power of two up to a warp, that take
// adjacent packs of one row; a block has blockDim.y teams. blockIdx.z is the replica.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/queue.hpp"
#include "kernels/cuda/reductions.cuh"

namespace graft::cuda {

inline dim3 team_block(int width, int pack) {
  unsigned lanes = 1;
  while (lanes < kWarp && static_cast<int>(lanes) * pack < width) lanes *= 2;
  return {lanes, kBlockThreads / lanes};
}

// By rows: a team has one row, and strides along it.

inline LaunchShape by_rows(int rows, int width, int pack, int replicas = 1) {
  const dim3 block = team_block(width, pack);
  return {dim3(ceil_div(rows, block.y), 1, replicas), block};
}

__device__ inline int team_row() { return blockIdx.x * blockDim.y + threadIdx.y; }

template <int V, typename Visit>
__device__ void for_own_columns(int width, Visit visit) {
#pragma unroll 1
  for (int column = threadIdx.x * V; column < width; column += blockDim.x * V) visit(column);
}

// Sets this team's row of `matrix`, pack by pack, to compute(row, column), or to zero in the tail.
template <int V, typename Compute>
__device__ void write_row(Rows rows, int width, float* matrix, Compute compute) {
  const int row = team_row();
  if (row >= rows.capacity) return;
  const bool in_tail = row >= *rows.count;
  for_own_columns<V>(width, [&](int column) {
    store(matrix + int64_t{row} * width + column, in_tail ? Pack<V>{} : compute(row, column));
  });
}

// By columns: a thread has one pack of columns, and strides down the rows, so that it can sum them in
// registers. blockIdx.x is the tile of columns and blockIdx.y the slice of rows.

inline constexpr int kMaxRowSlices = 512;

inline size_t team_sum_bytes(int pack) { return sizeof(float) * kBlockThreads * pack; }

inline LaunchShape by_columns(int rows, int width, int pack) {
  const dim3 block = team_block(width, pack);
  const int slices = std::min<int64_t>(ceil_div(rows, block.y), kMaxRowSlices);
  return {dim3(ceil_div(width, block.x * pack), slices), block, team_sum_bytes(pack)};
}

template <int V>
__device__ int tile_column(int tile) {
  return (tile * blockDim.x + threadIdx.x) * V;
}

// Visits this team's rows. All teams make as many visits, so the last row may be past `rows`.
template <typename Visit>
__device__ void for_slice_rows(int rows, Visit visit) {
  for (int64_t first = blockIdx.y * blockDim.y; first < rows; first += gridDim.y * blockDim.y)
    visit(static_cast<int>(first + threadIdx.y));
}

// Stores the sum of `pack` over the block's teams at row[column], if that is within `width`. The whole
// block calls it, with team_sum_bytes() of shared memory.
template <int V>
__device__ void store_team_sum(float* row, int column, int width, Pack<V> pack) {
  Pack<V>* packs = shared_memory<Pack<V>>() + threadIdx.x;
  packs[threadIdx.y * blockDim.x] = pack;
  __syncthreads();
  if (threadIdx.y == 0 && column < width) {
#pragma unroll 4
    for (unsigned team = 1; team < blockDim.y; ++team) pack += packs[team * blockDim.x];
    store(row + column, pack);
  }
  __syncthreads();
}

}  // namespace graft::cuda
