// CoMPT's two norms, a team per row. A gain and a shift for each column get their gradients by columns, and
// a single gain from a partial sum for each row.
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/teams.cuh"

namespace graft::cuda {
namespace {

__device__ float gain_at(const Normalisation& op, int column) {
  return op.gain[blockIdx.z][op.kind == Norm::layer ? column : 0];
}

// Teams without a row have nothing to visit, but stay for the shuffles.
template <typename Term>
__device__ float row_sum(const Normalisation& op, Term term) {
  float sum = 0;
  for_own_columns<1>(team_row() < *op.rows.count ? op.width : 0, [&](int column) { sum += term(column); });
  return lane_sum(sum, blockDim.x);
}

__global__ void __launch_bounds__(kBlockThreads) normalise_kernel(Normalisation op) {
  const int replica = blockIdx.z;
  const int64_t start = int64_t{team_row()} * op.width;
  const auto input = [&](int column) { return op.input[replica][start + column]; };
  const float mean = op.mean_of(row_sum(op, input));
  const NormMoments moments = op.moments_of(
      mean, row_sum(op, [&](int column) { return (input(column) - mean) * (input(column) - mean); }));
  write_row<1>(op.rows, op.width, op.output[replica], [&](int row, int column) {
    if (op.saved_moments && column == 0) op.saved_moments[row] = moments;
    float value = (input(column) - mean) * moments.scale * gain_at(op, column);
    if (op.shift) value += op.shift[replica][column];
    if (op.first_term) value += op.first_term[replica][start + column];
    if (op.second_term) value += op.second_term[replica][start + column];
    return Pack<1>{value};
  });
}

__device__ float normal_at(const Normalisation& op, int64_t row, int column) {
  return (op.input.data[row * op.width + column] - op.saved_moments[row].mean) * op.saved_moments[row].scale;
}

// `gain_slopes` is optional.
__global__ void __launch_bounds__(kBlockThreads)
    normalise_backward_kernel(Normalisation op, NormalisationGradients gradients, float* gain_slopes) {
  const int64_t row = team_row();
  const auto given = [&](int column) { return gradients.output[row * op.width + column]; };
  const auto slope = [&](int column) { return given(column) * gain_at(op, column); };
  const float mean = op.mean_of(row_sum(op, slope));
  const float aligned = row_sum(op, [&](int column) { return slope(column) * normal_at(op, row, column); });
  write_row<1>(op.rows, op.width, gradients.input, [&](int, int column) {
    const NormMoments moments = op.saved_moments[row];
    return Pack<1>{moments.scale * (slope(column) - mean) -
                   moments.bend * aligned * normal_at(op, row, column)};
  });
  if (!gain_slopes) return;
  const float gain_slope =
      row_sum(op, [&](int column) { return given(column) * normal_at(op, row, column); });
  if (threadIdx.x == 0 && row < op.rows.capacity) gain_slopes[row] = gain_slope;
}

__global__ void __launch_bounds__(kBlockThreads)
    norm_columns_kernel(Normalisation op, const float* given, float* partials) {
  const int column = tile_column<1>(blockIdx.x);
  Pack<1> gain_sum{}, shift_sum{};
  for_slice_rows(op.rows.capacity, [&](int64_t row) {
    if (row >= *op.rows.count || column >= op.width) return;
    gain_sum[0] += given[row * op.width + column] * normal_at(op, row, column);
    shift_sum[0] += given[row * op.width + column];
  });
  float* sums = partials + int64_t{blockIdx.y} * 2 * op.width;
  store_team_sum(sums, column, op.width, gain_sum);
  store_team_sum(sums + op.width, column, op.width, shift_sum);
}

}  // namespace

void normalise(Queue queue, const Normalisation& op) {
  launch(queue.stream, normalise_kernel, by_rows(op.rows.capacity, op.width, 1, op.replicas), op);
}

void normalise_backward(Queue queue, const Normalisation& op, const NormalisationGradients& gradients) {
  const bool by_column = op.kind == Norm::layer;
  const LaunchShape columns = by_columns(op.rows.capacity, op.width, 1);
  PartialSums partials{.count = by_column ? static_cast<int>(columns.grid.y) : op.rows.capacity,
                       .first = {gradients.gain, by_column ? op.width : 1},
                       .second = {gradients.shift, by_column ? op.width : 0}};
  partials.data = take_partial_sums(queue, partials);
  launch(queue.stream, normalise_backward_kernel, by_rows(op.rows.capacity, op.width, 1), op, gradients,
         by_column ? nullptr : partials.data);
  if (by_column) launch(queue.stream, norm_columns_kernel, columns, op, gradients.output, partials.data);
  add_partial_sums(queue, partials);
}

}  // namespace graft::cuda
