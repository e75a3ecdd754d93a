// y = norm(residual + dropout(activation(z + bias))) in one kernel, a team per row.
// Saved for backward: the activation's slope times the dropout factor, the normalised row, and the
// reciprocal of its deviation. Backward goes by columns, and sums the parameters' gradients as it goes.
#include "kernels/cuda/epilogue.cuh"

#include "kernels/cuda/dropout.cuh"
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/teams.cuh"

namespace graft::cuda {
namespace {

constexpr int kParameters = 3;  // bias, gain, shift

template <int V>
__device__ Pack<V> dropout_pack(const Dropout& dropout, int row, int column) {
  const DropoutFactors factors(dropout, row, column);
  Pack<V> pack;
  for (int i = 0; i < V; ++i) pack[i] = factors[column + i];
  return pack;
}

template <int V>
__device__ Pack<V> before_norm(const Finish& op, int row, int column) {
  const Epilogue& epilogue = op.epilogue;
  const int replica = blockIdx.z;
  const int64_t at = int64_t{row} * op.width + column;
  Pack<V> value = load<V>(op.input[replica] + at);
  if (epilogue.bias) value += load<V>(epilogue.bias[replica] + column);
  const Pack<V> kept = dropout_pack<V>(epilogue.dropout, row, column);
  if (epilogue.activation != Activation::none) {
    const Pack<V> slope = activate(epilogue.activation, value);
    if (epilogue.saved_activation) store(epilogue.saved_activation + at, slope * kept);
  }
  value = value * kept;
  if (epilogue.residual) value += load<V>(epilogue.residual[replica] + at);
  return value;
}

template <int V>
__global__ void __launch_bounds__(kBlockThreads) finish_kernel(Finish op) {
  write_row<V>(op.rows, op.width, op.output[blockIdx.z],
               [&](int row, int column) { return before_norm<V>(op, row, column); });
}

template <int V>
__global__ void __launch_bounds__(kBlockThreads) finish_with_norm_kernel(Finish op) {
  const Epilogue& epilogue = op.epilogue;
  const int replica = blockIdx.z, row = team_row();
  const int64_t start = int64_t{row} * op.width;
  float* output = op.output[replica];
  // Teams without a row have nothing to visit, but stay for the shuffles.
  const int width = row < *op.rows.count ? op.width : 0;

  // Between passes a lane's first pack waits in registers, and any others in the output.
  const int first_column = threadIdx.x * V;
  Pack<V> first{};
  const auto held = [&](int column) {
    return column == first_column ? first : load<V>(output + start + column);
  };

  float sum = 0;
  for_own_columns<V>(width, [&](int column) {
    const Pack<V> value = before_norm<V>(op, row, column);
    sum += value.sum();
    if (column == first_column)
      first = value;
    else
      store(output + start + column, value);
  });
  const float mean = lane_sum(sum, blockDim.x) / op.width;

  float squares = 0;
  for_own_columns<V>(width, [&](int column) {
    const Pack<V> centred = held(column) - mean;
    squares += (centred * centred).sum();
  });
  const float scale = rsqrtf(lane_sum(squares, blockDim.x) / op.width + kNormEpsilon);

  if (epilogue.saved_deviation && width > 0 && threadIdx.x == 0) epilogue.saved_deviation[row] = scale;
  write_row<V>(op.rows, op.width, output, [&](int, int column) {
    const Pack<V> normalised = scale * (held(column) - mean);
    if (epilogue.saved_norm) store(epilogue.saved_norm + start + column, normalised);
    return normalised * load<V>(epilogue.norm_gain[replica] + column) +
           load<V>(epilogue.norm_shift[replica] + column);
  });
}

// With g the gradient of the normalised row x: the means of g and of g * x.
struct NormMeans {
  float plain = 0, weighted = 0;
};

template <int V>
__device__ NormMeans norm_means(const Finish& op, const float* output_gradient, int row, bool live) {
  NormMeans sums;
  for_own_columns<V>(live ? op.width : 0, [&](int column) {
    const int64_t at = int64_t{row} * op.width + column;
    const Pack<V> gradient = load<V>(output_gradient + at) * load<V>(op.epilogue.norm_gain.data + column);
    sums.plain += gradient.sum();
    sums.weighted += (gradient * load<V>(op.epilogue.saved_norm + at)).sum();
  });
  return {lane_sum(sums.plain, blockDim.x) / op.width, lane_sum(sums.weighted, blockDim.x) / op.width};
}

template <int V>
__global__ void __launch_bounds__(kBlockThreads)
    finish_backward_kernel(Finish op, EpilogueGradients gradients, float* partials) {
  const Epilogue& epilogue = op.epilogue;
  const int column = tile_column<V>(blockIdx.x), count = *op.rows.count;
  Pack<V> bias_sum{}, gain_sum{}, shift_sum{};

  for_slice_rows(op.rows.capacity, [&](int row) {
    const bool live = row < count;
    const NormMeans means = epilogue.norm_gain ? norm_means<V>(op, gradients.output, row, live) : NormMeans{};
    if (row >= op.rows.capacity || column >= op.width) return;
    const int64_t at = int64_t{row} * op.width + column;
    Pack<V> gradient = live ? load<V>(gradients.output + at) : Pack<V>{};
    if (live && epilogue.norm_gain) {
      const Pack<V> normalised = load<V>(epilogue.saved_norm + at);
      gain_sum += gradient * normalised;
      shift_sum += gradient;
      gradient = epilogue.saved_deviation[row] * (gradient * load<V>(epilogue.norm_gain.data + column) +
                                                  -means.weighted * normalised - means.plain);
    }
    if (epilogue.norm_gain && epilogue.residual) store(gradients.residual + at, gradient);
    if (live)
      gradient =
          gradient * (epilogue.activation == Activation::none ? dropout_pack<V>(epilogue.dropout, row, column)
                                                              : load<V>(epilogue.saved_activation + at));
    if (!epilogue.only_bias()) store(gradients.sum + at, gradient);
    bias_sum += gradient;
  });

  float* sums = partials + int64_t{blockIdx.y} * kParameters * op.width;
  if (epilogue.bias) store_team_sum(sums, column, op.width, bias_sum);
  if (epilogue.norm_gain) {
    store_team_sum(sums + op.width, column, op.width, gain_sum);
    store_team_sum(sums + 2 * op.width, column, op.width, shift_sum);
  }
}

}  // namespace

void finish(Queue queue, const Finish& op) {
  const Epilogue& epilogue = op.epilogue;
  const int pack =
      pack_width(op.width, op.input, op.output, epilogue.bias, epilogue.residual, epilogue.norm_gain,
                 epilogue.norm_shift, epilogue.saved_activation, epilogue.saved_norm);
  const LaunchShape shape = by_rows(op.rows.capacity, op.width, pack, op.replicas);
  if (epilogue.norm_gain)
    launch(queue.stream, pack == 4 ? finish_with_norm_kernel<4> : finish_with_norm_kernel<1>, shape, op);
  else
    launch(queue.stream, pack == 4 ? finish_kernel<4> : finish_kernel<1>, shape, op);
}

void finish_backward(Queue queue, const Finish& op, const EpilogueGradients& gradients) {
  const Epilogue& epilogue = op.epilogue;
  if (epilogue.only_bias() && !epilogue.bias) return;
  const int pack = pack_width(op.width, gradients.output, gradients.sum, gradients.residual,
                              epilogue.norm_gain, epilogue.saved_activation, epilogue.saved_norm);
  const LaunchShape shape = by_columns(op.rows.capacity, op.width, pack);
  PartialSums partials{.count = static_cast<int>(shape.grid.y),
                       .first = {epilogue.bias ? gradients.bias : nullptr, op.width},
                       .second = {epilogue.norm_gain ? gradients.norm_gain : nullptr, op.width},
                       .third = {epilogue.norm_gain ? gradients.norm_shift : nullptr, op.width}};
  partials.data = take_partial_sums(queue, partials);
  launch(queue.stream, pack == 4 ? finish_backward_kernel<4> : finish_backward_kernel<1>, shape, op,
         gradients, partials.data);
  add_partial_sums(queue, partials);
}

size_t epilogue_scratch(const Workload& workload) {
  return scratch_for<float>(int64_t{std::min(workload.nodes, kMaxRowSlices)} * kParameters * workload.width);
}

}  // namespace graft::cuda
