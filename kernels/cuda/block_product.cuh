// What the fused linear kernels share: a block's product of 32 rows by 64 to 128 columns, with a warp for
// each 16 columns. The factors pass through shared memory in chunks of depth 32, each fetched into
// registers while the one before is multiplied. The sums come back through the same memory, so that
// threads get them as quads of rows, whichever way they were formed.
#pragma once

#include <algorithm>

#include "kernels/cuda/warp_products.cuh"

namespace graft::cuda {

inline constexpr int kTileRows = kWarpRows, kChunk = 32;
inline constexpr int kFewestTileColumns = 64, kMostTileColumns = 128;
inline constexpr int kThreadsPerColumn = kWarp / kWarpColumns;
inline constexpr int kMostTileThreads = kThreadsPerColumn * kMostTileColumns;
inline constexpr int kResidentTiles = 2;  // of the widest, as a launch bound: 128 registers

// How a result's columns are cut into tiles.
struct ColumnTiles {
  explicit ColumnTiles(int width)
      : count(static_cast<int>(ceil_div(width, kMostTileColumns))),
        columns(std::max<int>(kFewestTileColumns, ceil_div(width, count * kWarpColumns) * kWarpColumns)) {}

  dim3 block() const { return kThreadsPerColumn * columns; }

  int count, columns;
};

__device__ inline int tile_columns() { return blockDim.x / kThreadsPerColumn; }

// A matrix in global memory from some corner on. It reads as zero, and ignores writes, past its ends.
// Offsets have 32 bits, which halves the arithmetic on addresses.
template <typename T, bool kWide>
struct Window {
  T* data;
  int stride, rows, columns;
  int offset = 0;

  __device__ Window from(int row, int column) const {
    return {data, stride, rows - row, columns - column, offset + row * stride + column};
  }
  __device__ Quad get(int row, int column) const {
    const Window own = from(row, column);
    return load_quad(data + own.offset, own.rows > 0 ? own.columns : 0, kWide);
  }
  __device__ void set(int row, int column, Quad quad) const {
    const Window own = from(row, column);
    store_quad(data + own.offset, own.rows > 0 ? own.columns : 0, kWide, quad);
  }
};

// The quads of a tile that one thread moves: all in one column.
template <int kCount, int kStep>
struct OwnQuads {
  static constexpr int kQuads = kCount, kRowStep = kStep;
  int first_row, column;

  __device__ int row(int i) const { return first_row + kRowStep * i; }

  template <typename Source>
  __device__ void fetch(Quad (&quads)[kCount], const Source& source) const {
#pragma unroll
    for (int i = 0; i < kCount; ++i) quads[i] = source.get(row(i), column);
  }
  template <typename Product>
  __device__ void stage(SharedTile<typename Product::Element> tile, const Quad (&quads)[kCount]) const {
#pragma unroll
    for (int i = 0; i < kCount; ++i) Product::put(tile.at(row(i), column), quads[i]);
  }
};

// A [32, 32] tile is moved by the first four warps, with eight lanes to a row. The two rows of a half-warp
// are four apart, which keeps 16-bit elements out of each other's banks.
inline constexpr int kSquareThreads = 128, kRowLanes = 8;
using SquareQuads = OwnQuads<2, 2>;
__device__ inline bool moves_square() { return threadIdx.x < kSquareThreads; }
__device__ inline SquareQuads square_quads() {
  const int thread = threadIdx.x, team = thread / kRowLanes;
  return {team / 4 * 8 + team % 2 * 4 + team / 2 % 2, thread % kRowLanes * 4};
}

// A [tile_columns(), 32] tile.
__device__ inline OwnQuads<4, 1> tall_quads() {
  const int thread = threadIdx.x;
  return {thread / kRowLanes * 4, thread % kRowLanes * 4};
}

// A [32, tile_columns()] tile.
using FlatQuads = OwnQuads<4, 8>;
__device__ inline FlatQuads flat_quads() {
  const unsigned per_row = tile_columns() / 4;
  return {static_cast<int>(threadIdx.x / per_row), static_cast<int>(threadIdx.x % per_row * 4)};
}

// The block's shared memory. `result` overlays the factors.
template <typename Product, Layout kRight>
struct SharedTiles {
  using Element = typename Product::Element;
  static constexpr int kChunkStride = kChunk + Product::kPadding;

  // With `extra` floats after the result.
  static size_t bytes(int columns, int extra) {
    const int stride = columns + Product::kPadding;
    const int right = kRight == Layout::by_line ? columns * kChunkStride : kChunk * stride;
    return std::max(sizeof(Element) * (kTileRows * kChunkStride + right),
                    sizeof(float) * (kTileRows * stride + extra));
  }

  __device__ float* extra() const { return result.at(kTileRows, 0); }

  SharedTile<float> result{shared_memory<float>(), tile_columns() + Product::kPadding};
  SharedTile<Element> left{shared_memory<Element>(), kChunkStride};
  SharedTile<Element> right{left.at(kTileRows, 0), kRight == Layout::by_line ? kChunkStride : result.stride};
};

// Calls run.operator()<Product, kWide>(). Operands that allow no wide access stay in fp32: they are heads
// of a few outputs and odd counts of input features, where tensor cores would gain little.
template <typename Run>
void with_product(Precision precision, bool wide, Run run) {
  if (!wide) return run.template operator()<FloatProduct, false>();
  if (precision == Precision::fp16) return run.template operator()<HalfProduct, true>();
  run.template operator()<FloatProduct, true>();
}

}  // namespace graft::cuda
