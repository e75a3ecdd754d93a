// A narrow linear layer's whole backward pass in one launch. With Z the gradient of the product, which
// each block derives for itself from the output's, there are two kinds of block:
// - a weight block takes 32 columns of Z down a slice of the rows, for partial sums of Z^T * input and of
//   the epilogue's parameters; it also writes the epilogue's own gradients;
// - an input block takes 32 rows of Z across all its columns, for Z * weight.
// The two run side by side. So few slices fill the card, and the partial sums stay small.
#include "kernels/cuda/block_product.cuh"
#include "kernels/cuda/epilogue.cuh"
#include "kernels/cuda/linear.hpp"
#include "kernels/cuda/operations.hpp"

namespace graft::cuda {
namespace {

constexpr int kRows = SquareQuads::kQuads;
constexpr int kParameters = 3;  // bias, gain, shift
constexpr int kTeams = kSquareThreads / kRowLanes;
constexpr int kWeightBlocksPerMultiprocessor = 2;
constexpr int kFewestSliceChunks = 2;

// Weight blocks come first along the grid's x axis, since they run longest.
struct Slices {
  int rows;
  int weight_blocks;
  float* partials;  // a row per slice: the weight, then the epilogue's parameters that are present
  int partial_size;
};

// This thread's quads of Z in one [32, 32] chunk after another. Only the threads that move squares use it.
template <bool kWide>
class ProductGradient {
 public:
  __device__ ProductGradient(const Linear& op, const EpilogueGradients& gradients)
      : op_(op), epilogue_(op.epilogue), gradients_(gradients) {}

  __device__ void fetch(int row, int column) {
    own_.fetch(given_, chunk(gradients_.output, row, column));
    const float* saved = epilogue_.norm_gain ? epilogue_.saved_norm : epilogue_.saved_activation;
    if (epilogue_.norm_gain || epilogue_.activation != Activation::none)
      own_.fetch(saved_, chunk(saved, row, column));
  }

  // What the norm's gradient needs of the whole rows from `row` on.
  __device__ void survey_rows(int row) {
    float plain[kRows] = {}, weighted[kRows] = {};
#pragma unroll
    for (int i = 0; i < kRows; ++i)
      scale_[i] = row + own_.row(i) < op_.rows.capacity ? epilogue_.saved_deviation[row + own_.row(i)] : 0.0F;
#pragma unroll 1
    for (int column = 0; column < op_.out_width; column += kChunk) {
      Quad given[kRows], normalised[kRows];
      own_.fetch(given, chunk(gradients_.output, row, column));
      own_.fetch(normalised, chunk(epilogue_.saved_norm, row, column));
      const Quad gain = gain_at(column);
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        plain[i] += (given[i] * gain).sum();
        weighted[i] += (given[i] * gain * normalised[i]).sum();
      }
    }
    const float share = 1.0F / op_.out_width;
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      plain_mean_[i] = share * lane_sum(plain[i], kRowLanes);
      weighted_mean_[i] = share * lane_sum(weighted[i], kRowLanes);
    }
  }

  // Of the chunk last fetched. Zero outside the matrix, and in its tail.
  __device__ void derive(Quad (&quads)[kRows], int row, int column, bool writes) {
    const bool activated = epilogue_.activation != Activation::none;  // then its slopes include dropout
    const QuadDropout<kRows> dropout(activated ? Dropout{} : epilogue_.dropout, row + own_.first_row,
                                     SquareQuads::kRowStep, column + own_.column);
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const int own_row = own_.row(i), own_column = column + own_.column;
      Quad gradient = given_[i], slope = activated ? saved_[i] : dropout[i];
      if (epilogue_.norm_gain) {
        sums_[1] += gradient * saved_[i];
        sums_[2] += gradient;
        gradient = scale_[i] * (gradient * gain_at(column) + -weighted_mean_[i] * saved_[i] - plain_mean_[i]);
#pragma unroll
        for (int j = 0; j < 4; ++j)
          gradient[j] = own_column + (kWide ? 0 : j) < op_.out_width ? gradient[j] : 0.0F;
        if (writes && epilogue_.residual)
          chunk(gradients_.residual, row, column).set(own_row, own_.column, gradient);
        if (activated) slope = chunk(epilogue_.saved_activation, row, column).get(own_row, own_.column);
      }
      quads[i] = gradient * slope;
      if (writes && !epilogue_.only_bias())
        chunk(gradients_.sum, row, column).set(own_row, own_.column, quads[i]);
      sums_[0] += quads[i];
    }
  }

  // As [kParameters, kTeams, 32].
  __device__ void write_parameter_sums(float* team_sums) const {
#pragma unroll
    for (int i = 0; i < kParameters; ++i) store(team_sums + (i * kSquareThreads + threadIdx.x) * 4, sums_[i]);
  }

 private:
  template <typename T>
  __device__ Window<T, kWide> chunk(T* matrix, int row, int column) const {
    return Window<T, kWide>{matrix, op_.out_width, op_.rows.capacity, op_.out_width}.from(row, column);
  }
  __device__ Quad gain_at(int column) const {
    return Window<const float, kWide>{epilogue_.norm_gain.data, 0, 1, op_.out_width}.get(
        0, column + own_.column);
  }

  const Linear& op_;
  const Epilogue& epilogue_;
  const EpilogueGradients& gradients_;
  SquareQuads own_ = square_quads();
  Quad given_[kRows] = {}, saved_[kRows] = {}, sums_[kParameters] = {};
  float scale_[kRows] = {}, plain_mean_[kRows] = {}, weighted_mean_[kRows] = {};
};

// A warp for each parameter, and a lane for each of the block's columns.
__device__ void add_team_sums(const Linear& op, const float* team_sums, int first_column, float* partials) {
  const int parameter = threadIdx.x / kWarp, column = first_column + warp_lane();
  if (parameter >= kParameters || column >= op.out_width) return;
  if (parameter == 0 ? !op.epilogue.bias : !op.epilogue.norm_gain) return;
  float sum = 0;
#pragma unroll
  for (int team = 0; team < kTeams; ++team)
    sum += team_sums[(parameter * kTeams + team) * kChunk + warp_lane()];
  partials[(op.epilogue.bias ? parameter : parameter - 1) * op.out_width + column] = sum;
}

template <typename Product, bool kWide>
__global__ void __launch_bounds__(kMostTileThreads, kResidentTiles)
    linear_backward_kernel(const Linear op, const LinearGradients gradients, const Slices slices) {
  const SharedTiles<Product, Layout::by_depth> shared;
  const FlatQuads own = flat_quads();
  const int block = blockIdx.x, capacity = op.rows.capacity, width = op.in_width;
  const int column_chunks = (op.out_width + kChunk - 1) / kChunk, slice = block / column_chunks;
  const bool for_weight = block < slices.weight_blocks, writes = for_weight && blockIdx.y == 0;

  // The product's depth runs over [begin, end) of Z's rows or columns; `fixed` is its place along the other.
  const int begin = for_weight ? slice * slices.rows : 0;
  const int end = for_weight ? begin + min(slices.rows, capacity - begin) : op.out_width;
  const int fixed = (for_weight ? block % column_chunks : block - slices.weight_blocks) * kChunk;
  const auto row_at = [&](int k) { return for_weight ? k : fixed; };
  const auto column_at = [&](int k) { return for_weight ? fixed : k; };
  const int first_column = blockIdx.y * tile_columns();
  const Window<const float, kWide> right{for_weight ? op.input.data : op.weight.data, width, end, width};

  ProductGradient<kWide> gradient(op, gradients.epilogue);
  Quad quads[FlatQuads::kQuads];
  const auto fetch = [&](int k) {
    if (moves_square()) gradient.fetch(row_at(k), column_at(k));
    own.fetch(quads, right.from(k, first_column));
  };
  fetch(begin);

  Product product;
#pragma unroll 1
  for (int k = begin; k < end; k += kChunk) {
    if (moves_square()) {
      if (op.epilogue.norm_gain && (for_weight || k == begin)) gradient.survey_rows(row_at(k));
      Quad left[kRows];
      gradient.derive(left, row_at(k), column_at(k), writes);
      square_quads().stage<Product>(shared.left, left);
    }
    own.stage<Product>(shared.right, quads);
    __syncthreads();
    if (k + kChunk < end) fetch(k + kChunk);
    const int depth = first_column + warp_column() < width ? min(kChunk, end - k) : 0;
    if (for_weight)
      product.template add<Layout::by_depth, Layout::by_depth>(shared.left, shared.right, depth);
    else
      product.template add<Layout::by_line, Layout::by_depth>(shared.left, shared.right, depth);
    __syncthreads();
  }

  float* partials = for_weight ? slices.partials + int64_t{slice} * slices.partial_size : nullptr;
  const Window<float, kWide> whole{for_weight ? partials : gradients.input, width,
                                   for_weight ? op.out_width : capacity, width};
  const Window<float, kWide> result = whole.from(fixed, first_column);
  Quad earlier[FlatQuads::kQuads] = {};
  if (!for_weight && gradients.accumulate_input) own.fetch(earlier, result);
  product.template write<Layout::by_depth>(shared.result, for_weight ? Layout::by_depth : Layout::by_line);
  if (writes && moves_square()) gradient.write_parameter_sums(shared.extra());
  __syncthreads();
#pragma unroll
  for (int i = 0; i < FlatQuads::kQuads; ++i)
    result.set(own.row(i), own.column, earlier[i] + load<4>(shared.result.at(own.row(i), own.column)));
  if (writes) add_team_sums(op, shared.extra(), fixed, partials + op.out_width * width);
}

}  // namespace

void fused_linear_backward(Queue queue, const Linear& op, const LinearGradients& gradients) {
  if (op.rows.capacity == 0) return;
  const Epilogue& epilogue = op.epilogue;
  const ColumnTiles tiles(op.in_width);
  const int64_t row_chunks = ceil_div(op.rows.capacity, kChunk),
                column_chunks = ceil_div(op.out_width, kChunk);
  const int64_t most_slices = std::max<int64_t>(
      1, kWeightBlocksPerMultiprocessor * queue.multiprocessors / (column_chunks * tiles.count));
  // A weight block that ended before the input blocks would only leave more partial sums.
  const int64_t slice_chunks =
      std::max({int64_t{kFewestSliceChunks}, column_chunks, ceil_div(row_chunks, most_slices)});

  const int norm_width = epilogue.norm_gain ? op.out_width : 0;
  PartialSums partials{.count = static_cast<int>(ceil_div(row_chunks, slice_chunks)),
                       .first = {gradients.weight, op.out_width * op.in_width},
                       .second = {gradients.epilogue.bias, epilogue.bias ? op.out_width : 0},
                       .third = {gradients.epilogue.norm_gain, norm_width},
                       .fourth = {gradients.epilogue.norm_shift, norm_width}};
  partials.data = take_partial_sums(queue, partials);
  const Slices slices{static_cast<int>(slice_chunks * kChunk),
                      static_cast<int>(partials.count * column_chunks), partials.data,
                      static_cast<int>(partials.size())};

  const bool wide =
      pack_width(op.in_width, op.input, op.weight, gradients.input) == 4 &&
      pack_width(op.out_width, gradients.epilogue.output, gradients.epilogue.sum, gradients.epilogue.residual,
                 epilogue.norm_gain, epilogue.saved_activation, epilogue.saved_norm) == 4;
  const dim3 grid(slices.weight_blocks + (gradients.input ? row_chunks : 0), tiles.count);
  with_product(op.precision, wide, [&]<typename Product, bool kWide>() {
    const size_t shared_bytes =
        SharedTiles<Product, Layout::by_depth>::bytes(tiles.columns, kParameters * kTeams * kChunk);
    launch(queue.stream, linear_backward_kernel<Product, kWide>, {grid, tiles.block(), shared_bytes}, op,
           gradients, slices);
  });
  add_partial_sums(queue, partials);
}

size_t linear_scratch(int multiprocessors) {
  constexpr int kPerBlock = kChunk * (kMostTileColumns + kParameters);
  constexpr int kOneSlice = kMostFusedWidth * (kMostFusedWidth + kParameters);
  return scratch_for<float>(
      std::max(kOneSlice, kWeightBlocksPerMultiprocessor * multiprocessors * kPerBlock));
}

}  // namespace graft::cuda
