// One warp's share of a block's product: 32 rows by 16 columns of sums in registers, from factors in
// shared memory. FloatProduct and HalfProduct do the same, on the fp32 pipes and on tensor cores.
// A *line* is a row of the left factor or a column of the right one. With tiles padded by kPadding, no
// access here has a bank conflict.
#pragma once

#include "kernels/cuda/mma.cuh"
#include "kernels/cuda/quad.cuh"
#include "kernels/cuda/reductions.cuh"

namespace graft::cuda {

inline constexpr int kWarpRows = 32, kWarpColumns = 16;

// Whether a factor is stored as [line][depth] or as [depth][line].
enum class Layout { by_line, by_depth };

template <typename Element>
struct SharedTile {
  Element* data;
  int stride;

  __device__ Element* at(int row, int column) const { return data + (row * stride + column); }
};

__device__ inline int warp_lane() { return threadIdx.x % kWarp; }
__device__ inline int warp_column() { return threadIdx.x / kWarp * kWarpColumns; }

// A lane has four rows by four columns. Lanes that differ in bit 0 share their rows, and in bit 1 their
// columns, so that each 128-bit read of the warp is broadcast in two passes.
class FloatProduct {
 public:
  using Element = float;
  static constexpr int kPadding = 4;

  __device__ static void put(float* address, Quad quad) { store(address, quad); }

  // Factors are zero from `depth` to the next multiple of 16.
  template <Layout kLeft, Layout kRight>
  __device__ void add(SharedTile<float> left, SharedTile<float> right, int depth) {
    const int row = first_row(kLeft), column = first_column(kRight);
#pragma unroll 1
    for (int first = 0; first < depth; first += 8) {
#pragma unroll
      for (int k = first; k < first + 8; k += 4) {
        Quad a[4], b[4];
        read<kLeft, kRowLanes>(a, left, row, k);
        read<kRight, kColumnLanes>(b, right, column, k);
#pragma unroll
        for (int step = 0; step < 4; ++step)
#pragma unroll
          for (int i = 0; i < 4; ++i)
#pragma unroll
            for (int j = 0; j < 4; ++j)
              sums_[i][j] += (kLeft == Layout::by_line ? a[i][step] : a[step][i]) *
                             (kRight == Layout::by_line ? b[j][step] : b[step][j]);
      }
    }
  }

  // With the layouts that add() had.
  template <Layout kRight>
  __device__ void write(SharedTile<float> result, Layout left) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      float* own =
          result.at(first_row(left) + (left == Layout::by_line ? kRowLanes * i : i), first_column(kRight));
      if constexpr (kRight == Layout::by_depth) {
        store(own, sums_[i]);
      } else {
#pragma unroll
        for (int j = 0; j < 4; ++j) own[kColumnLanes * j] = sums_[i][j];
      }
    }
  }

 private:
  static constexpr int kRowLanes = 8, kColumnLanes = 4;

  // By depth a lane's lines are adjacent; by line they interleave with the other lanes'.
  __device__ static int first_row(Layout layout) {
    const int low = warp_lane() / 2 % 2, high = warp_lane() / 8;
    return layout == Layout::by_line ? 4 * low + high : 4 * (low + 2 * high);
  }
  __device__ static int first_column(Layout layout) {
    const int place = warp_lane() % 2 + warp_lane() / 4 % 2 * 2;
    return warp_column() + (layout == Layout::by_line ? place : 4 * place);
  }

  template <Layout kLayout, int kLanes>
  __device__ static void read(Quad (&quads)[4], SharedTile<float> tile, int line, int k) {
#pragma unroll
    for (int i = 0; i < 4; ++i)
      quads[i] = load<4>(kLayout == Layout::by_line ? tile.at(line + kLanes * i, k) : tile.at(k + i, line));
  }

  Quad sums_[4] = {};
};

// Two by two products of mma.cuh.
class HalfProduct {
 public:
  using Element = Half;
  static constexpr int kPadding = 8;

  __device__ static void put(Half* address, Quad quad) {
    *reinterpret_cast<uint2*>(address) = {pack_halves(quad[0], quad[1]), pack_halves(quad[2], quad[3])};
  }

  template <Layout kLeft, Layout kRight>
  __device__ void add(SharedTile<Half> left, SharedTile<Half> right, int depth) {
#pragma unroll 1
    for (int k = 0; k < depth; k += 16) {
      HalfPair a[2][4], b[4];
      read<kLeft>(a[0], left, 0, k);
      read<kLeft>(a[1], left, 16, k);
      read<kRight>(b, right, warp_column(), k);
#pragma unroll
      for (int step = 0; step < 4; step += 2)
#pragma unroll
        for (int i = 0; i < 2; ++i)
#pragma unroll
          for (int j = 0; j < 2; ++j) mma_16x8x8(sums_[i][j], a[i][step], a[i][step + 1], b[step + j]);
    }
  }

  template <Layout>
  __device__ void write(SharedTile<float> result, Layout /*left*/) const {
    const int row = warp_lane() / 4, column = warp_column() + warp_lane() % 4 * 2;
#pragma unroll
    for (int i = 0; i < 4; ++i)
#pragma unroll
      for (int j = 0; j < 2; ++j) {
        const float* pair = sums_[i / 2][j] + i % 2 * 2;
        store<2>(result.at(row + 8 * i, column + 8 * j), {{pair[0], pair[1]}});
      }
  }

 private:
  // 16 lines by a depth of 16. Fragment i has the lines from 8 * (i % 2) and the depths from 8 * (i / 2).
  template <Layout kLayout>
  __device__ static void read(HalfPair (&fragments)[4], SharedTile<Half> tile, int first_line, int first_k) {
    load_fragments<kLayout == Layout::by_depth>(fragments, [&](int lane) {
      const int line = first_line + (lane & 8), k = first_k + lane / 16 * 8;
      return kLayout == Layout::by_line ? tile.at(line + lane % 8, k) : tile.at(k + lane % 8, line);
    });
  }

  float sums_[2][2][4] = {};
};

}  // namespace graft::cuda
