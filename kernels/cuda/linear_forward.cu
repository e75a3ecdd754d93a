// A narrow linear layer and its whole epilogue in one launch. A block takes 32 rows and a tile of the
// output's columns; blockIdx.z is the replica. With a norm, that tile is the whole row.
#include <climits>

#include "kernels/cuda/block_product.cuh"
#include "kernels/cuda/epilogue.cuh"
#include "kernels/cuda/linear.hpp"

namespace graft::cuda {
namespace {

constexpr int kQuads = FlatQuads::kQuads;

struct RowMoments {
  float mean, scale;  // the latter is the reciprocal of the deviation
};

// Eight lanes to a row, in two passes.
__device__ void find_moments(SharedTile<float> rows, int width, RowMoments* moments) {
  const SquareQuads own = square_quads();
  const float share = 1.0F / width;
#pragma unroll
  for (int i = 0; i < SquareQuads::kQuads; ++i) {
    const auto mean_of = [&](auto term) {
      float sum = 0;
#pragma unroll
      for (int column = own.column, j = 0; j < kMostTileColumns / kChunk; ++j, column += kChunk) {
        if (column >= width) continue;
        const Quad quad = load<4>(rows.at(own.row(i), column));
#pragma unroll
        for (int k = 0; k < 4; ++k) sum += column + k < width ? term(quad[k]) : 0.0F;
      }
      return lane_sum(sum, kRowLanes) * share;
    };
    const float mean = mean_of([](float x) { return x; });
    const float variance = mean_of([=](float x) { return (x - mean) * (x - mean); });
    if (own.column == 0) moments[own.row(i)] = {mean, rsqrtf(variance + kNormEpsilon)};
  }
}

// The block's tile of every [rows, out_width] matrix, and this thread's quads in it.
template <bool kWide>
struct OutputTile {
  __device__ explicit OutputTile(const Linear& op)
      : width(op.out_width), capacity(op.rows.capacity), live_rows(*op.rows.count - first_row) {}

  template <typename T>
  __device__ Window<T, kWide> of(T* matrix) const {
    return Window<T, kWide>{matrix, width, capacity, width}.from(first_row, first_column);
  }
  __device__ Quad parameter(Input values) const {
    const int column = first_column + own.column;
    return values ? load_quad(values[blockIdx.z] + column, width - column, kWide) : Quad{};
  }
  __device__ void write(float* matrix, int i, Quad quad) const {
    of(matrix).set(own.row(i), own.column, own.row(i) < live_rows ? quad : Quad{});
  }

  int first_row = blockIdx.x * kTileRows, first_column = blockIdx.y * tile_columns();
  int width, capacity, live_rows;
  FlatQuads own = flat_quads();
};

// The whole block calls it. `rows` holds nothing but each thread's own quads.
template <bool kWide>
__device__ void normalise(const Epilogue& epilogue, const OutputTile<kWide>& tile, SharedTile<float> rows,
                          RowMoments* moments, Quad (&values)[kQuads]) {
  const FlatQuads& own = tile.own;
  const Quad gain = tile.parameter(epilogue.norm_gain), shift = tile.parameter(epilogue.norm_shift);
  own.stage<FloatProduct>(rows, values);
  __syncthreads();
  if (moves_square()) find_moments(rows, tile.width, moments);
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kQuads; ++i) {
    const RowMoments row = moments[own.row(i)];
    const Quad normalised = row.scale * (values[i] - row.mean);
    if (epilogue.saved_norm) tile.write(epilogue.saved_norm, i, normalised);
    values[i] = normalised * gain + shift;
  }
  const int row = threadIdx.x;
  if (epilogue.saved_deviation && row < min(kTileRows, tile.capacity - tile.first_row))
    epilogue.saved_deviation[tile.first_row + row] = row < tile.live_rows ? moments[row].scale : 0.0F;
}

template <typename Product, bool kWide>
__global__ void __launch_bounds__(kMostTileThreads, kResidentTiles) linear_kernel(const Linear op) {
  using Source = Window<const float, kWide>;
  const Epilogue& epilogue = op.epilogue;
  const int replica = blockIdx.z, depth = op.in_width;
  const SharedTiles<Product, Layout::by_line> shared;
  const OutputTile<kWide> tile(op);
  const FlatQuads& own = tile.own;

  const Source input = Source{op.input[replica], depth, tile.capacity, depth}.from(tile.first_row, 0);
  const Source weight = Source{op.weight[replica], depth, tile.width, depth}.from(tile.first_column, 0);
  Quad inputs[SquareQuads::kQuads] = {}, ahead[kQuads];  // the weight's next chunk, and at last the residual
  const auto fetch = [&](int k) {
    if (moves_square()) square_quads().fetch(inputs, input.from(0, k));
    tall_quads().fetch(ahead, weight.from(0, k));
  };
  fetch(0);

  // What the epilogue needs is fetched or drawn now, while the block would only wait.
  const Quad bias = tile.parameter(epilogue.bias);
  const QuadDropout<kQuads> dropout(epilogue.dropout, tile.first_row + own.first_row, FlatQuads::kRowStep,
                                    tile.first_column + own.column);

  Product product;
#pragma unroll 1
  for (int k = 0; k < depth; k += kChunk) {
    if (moves_square()) square_quads().stage<Product>(shared.left, inputs);
    tall_quads().stage<Product>(shared.right, ahead);
    __syncthreads();
    if (k + kChunk < depth)
      fetch(k + kChunk);
    else if (epilogue.residual)
      own.fetch(ahead, tile.of(epilogue.residual[replica]));
    if (warp_column() < weight.rows)
      product.template add<Layout::by_line, Layout::by_line>(shared.left, shared.right,
                                                             min(kChunk, depth - k));
    __syncthreads();
  }
  Quad values[kQuads] = {};
  if (op.accumulate) own.fetch(values, tile.of(op.output[replica]));
  product.template write<Layout::by_line>(shared.result, Layout::by_line);
  __syncthreads();

#pragma unroll
  for (int i = 0; i < kQuads; ++i) {
    values[i] = values[i] + load<4>(shared.result.at(own.row(i), own.column)) + bias;
    const Quad kept = dropout[i];
    if (epilogue.activation != Activation::none) {
      const Quad slopes = activate(epilogue.activation, values[i]);
      if (epilogue.saved_activation) tile.write(epilogue.saved_activation, i, slopes * kept);
    }
    values[i] = values[i] * kept;
    if (epilogue.residual) values[i] += ahead[i];
  }
  if (epilogue.norm_gain)
    normalise(epilogue, tile, shared.result, reinterpret_cast<RowMoments*>(shared.extra()), values);
#pragma unroll
  for (int i = 0; i < kQuads; ++i) tile.write(op.output[replica], i, values[i]);
}

}  // namespace

bool can_fuse(const Linear& op) {
  constexpr int kMostRows = INT_MAX / kMostFusedWidth - 2 * kTileRows;  // for a Window's offsets
  // Our tensor-core tiles need aligned weights, which those after one of CoMPT's scalars are not.
  if (op.precision == Precision::fp16 && !is_aligned(4, op.weight)) return false;
  return op.rows.capacity <= kMostRows && std::min(op.in_width, op.out_width) > 0 &&
         op.in_width <= kMostFusedWidth &&
         op.out_width <= (op.epilogue.norm_gain ? kMostTileColumns : kMostFusedWidth);
}

void fused_linear(Queue queue, const Linear& op) {
  const Epilogue& epilogue = op.epilogue;
  const bool wide = pack_width(op.in_width, op.input, op.weight) == 4 &&
                    pack_width(op.out_width, op.output, epilogue.bias, epilogue.residual, epilogue.norm_gain,
                               epilogue.norm_shift, epilogue.saved_activation, epilogue.saved_norm) == 4;
  const ColumnTiles tiles(op.out_width);
  const dim3 grid(ceil_div(op.rows.capacity, kTileRows), tiles.count, op.replicas);
  with_product(op.precision, wide, [&]<typename Product, bool kWide>() {
    constexpr int kMomentFloats = kTileRows * sizeof(RowMoments) / sizeof(float);
    const size_t shared_bytes = SharedTiles<Product, Layout::by_line>::bytes(tiles.columns, kMomentFloats);
    launch(queue.stream, linear_kernel<Product, kWide>, {grid, tiles.block(), shared_bytes}, op);
  });
}

}  // namespace graft::cuda
