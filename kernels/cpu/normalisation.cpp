// CoMPT's two norms, a row at a time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/normalisation.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

HWY_INLINE Floats gain_at(const Normalisation& op, const float* gain, int64_t column, auto lanes) {
  return op.kind == Norm::layer ? lanes.load(gain + column) : splat(*gain);
}

void normalise(const Normalisation& op, Worker& worker) {
  const int64_t width = op.width;
  for_each_piece(worker, op.replicas, *op.rows.count, [&](int replica, Range rows) {
    const float *gain = op.gain[replica], *shift = op.shift[replica];
    const float *first = op.first_term[replica], *second = op.second_term[replica];
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const float* input = op.input[replica] + row * width;
      float* output = op.output[replica] + row * width;
      Floats sum = zeros(), squares = zeros();
      for_each_vector(width, [&](int64_t i, auto lanes) GRAFT_INLINE { sum += lanes.load(input + i); });
      const float mean = op.mean_of(sum_lanes(sum));
      for_each_vector(width, [&](int64_t i, auto lanes) GRAFT_INLINE {
        const Floats centred = lanes.only(lanes.load(input + i) - splat(mean));
        squares = hn::MulAdd(centred, centred, squares);
      });
      const NormMoments moments = op.moments_of(mean, sum_lanes(squares));
      if (op.saved_moments) op.saved_moments[row] = moments;
      for_each_vector(width, [&](int64_t i, auto lanes) GRAFT_INLINE {
        Floats value =
            (lanes.load(input + i) - splat(mean)) * splat(moments.scale) * gain_at(op, gain, i, lanes);
        if (shift) value += lanes.load(shift + i);
        if (first) value += lanes.load(first + row * width + i);
        if (second) value += lanes.load(second + row * width + i);
        lanes.store(value, output + i);
      });
    }
  });
}

void normalise_backward(const Normalisation& op, const NormalisationGradients& gradients, Worker& worker) {
  const int64_t width = op.width;
  const bool by_column = op.kind == Norm::layer;
  float* gain_gradient = worker.partial(gradients.gain, by_column ? width : 1);
  float* shift_gradient = worker.partial(op.shift ? gradients.shift : nullptr, width);
  const Range rows = worker.share(*op.rows.count);
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const float *input = op.input.data + row * width, *given = gradients.output + row * width;
    const NormMoments moments = op.saved_moments[row];
    const auto normal_at = [&](int64_t i, auto lanes) GRAFT_INLINE {
      return (lanes.load(input + i) - splat(moments.mean)) * splat(moments.scale);
    };
    Floats sum = zeros(), aligned = zeros(), gain_sum = zeros();
    for_each_vector(width, [&](int64_t i, auto lanes) GRAFT_INLINE {
      const Floats slope = lanes.load(given + i), gain = gain_at(op, op.gain.data, i, lanes);
      const Floats gain_slope = slope * normal_at(i, lanes);
      sum = hn::MulAdd(slope, gain, sum);
      aligned = hn::MulAdd(gain_slope, gain, aligned);
      gain_sum += gain_slope;
      if (by_column) lanes.add(gain_slope, gain_gradient + i);
      if (shift_gradient) lanes.add(slope, shift_gradient + i);
    });
    if (!by_column) *gain_gradient += sum_lanes(gain_sum);
    const Floats mean = splat(op.mean_of(sum_lanes(sum))), bend = splat(moments.bend * sum_lanes(aligned));
    for_each_vector(width, [&](int64_t i, auto lanes) GRAFT_INLINE {
      const Floats centred = hn::MulSub(lanes.load(given + i), gain_at(op, op.gain.data, i, lanes), mean);
      lanes.store(hn::NegMulAdd(bend, normal_at(i, lanes), centred * splat(moments.scale)),
                  gradients.input + row * width + i);
    });
  }
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(normalise);
HWY_EXPORT(normalise_backward);

void CpuBackend::normalise(const Normalisation& op) {
  team_.run_over_rows(op.replicas * *op.rows.count, HWY_DYNAMIC_DISPATCH(normalise), op);
}

void CpuBackend::normalise_backward(const Normalisation& op, const NormalisationGradients& gradients) {
  team_.run_over_rows(*op.rows.count, HWY_DYNAMIC_DISPATCH(normalise_backward), op, gradients);
}

}  // namespace graft::cpu
#endif
