// Steps along a flat gradient, each after one pass for its norm.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/optimizer.cpp"
#include <hwy/foreach_target.h>

#include <cmath>
#include <numeric>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

void sum_squares(const float* values, int64_t size, double* sums, Worker& worker) {
  constexpr int64_t kRun = 512;  // summed in float before joining the double
  const Range share = worker.share(size);
  double sum = 0;
  for (int64_t first = share.begin; first < share.end; first += kRun) {
    sum += dot(values + first, values + first, std::min(kRun, share.end - first));
  }
  sums[worker.index()] = sum;
}

void ascend(const Ascent& op, double norm, Worker& worker) {
  const Floats step = splat(norm == 0 ? 0 : static_cast<float>(op.radius / norm));
  const Range share = worker.share(op.size);
  for_each_vector(share.size(), [&](int64_t i, auto lanes) GRAFT_INLINE {
    const int64_t at = share.begin + i;
    lanes.store(hn::MulAdd(step, lanes.load(op.gradient + at), lanes.load(op.weights + at)), op.output + at);
  });
}

void adamw(const AdamW& given, double norm, Worker& worker) {
  const AdamW op = given;  // a copy that no store can alias
  const double updates = op.state->step + 1.0 - (op.scale ? op.scale->skipped_steps : 0);
  const double rate = op.state->learning_rate, factor = op.scale ? op.scale->factor : 1;
  const Floats clip = splat(static_cast<float>(std::min(1.0, op.max_norm / (norm / factor + 1e-6)) / factor));
  const Floats step = splat(static_cast<float>(rate / (1 - std::pow(double{op.beta1}, updates))));
  const Floats unbias = splat(static_cast<float>(1 / std::sqrt(1 - std::pow(double{op.beta2}, updates))));
  const Floats decay = splat(static_cast<float>(1 - rate * op.weight_decay));
  const Range share = worker.share(op.size);
  for_each_vector(share.size(), [=](int64_t i, auto lanes) GRAFT_INLINE {
    const int64_t at = share.begin + i;
    const Floats gradient = lanes.load(op.gradient + at) * clip;
    const Floats first =
        hn::MulAdd(splat(op.beta1), lanes.load(op.first_moment + at), splat(1 - op.beta1) * gradient);
    const Floats second = hn::MulAdd(splat(op.beta2), lanes.load(op.second_moment + at),
                                     splat(1 - op.beta2) * gradient * gradient);
    lanes.store(first, op.first_moment + at);
    lanes.store(second, op.second_moment + at);
    if (rate == 0) return;
    const Floats direction = first / hn::MulAdd(hn::Sqrt(second), unbias, splat(op.epsilon));
    lanes.store(hn::NegMulAdd(step, direction, lanes.load(op.weights + at) * decay), op.weights + at);
  });
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(sum_squares);
HWY_EXPORT(ascend);
HWY_EXPORT(adamw);

namespace {

constexpr int64_t kWeightsPerTask = 4096;

double norm(const Team& team, const float* values, int64_t size) {
  auto* sums = reinterpret_cast<double*>(team.shared(2 * team.threads()));
  std::fill_n(sums, team.threads(), 0.0);
  team.run(size / kWeightsPerTask, HWY_DYNAMIC_DISPATCH(sum_squares), values, size, sums);
  return std::sqrt(std::accumulate(sums, sums + team.threads(), 0.0));
}

}  // namespace

void CpuBackend::ascend(const Ascent& op) {
  team_.run(op.size / kWeightsPerTask, HWY_DYNAMIC_DISPATCH(ascend), op, norm(team_, op.gradient, op.size));
}

void CpuBackend::adamw(const AdamW& op) {
  const double length = norm(team_, op.gradient, op.size);
  const bool skips = op.scale != nullptr && !std::isfinite(length);
  if (!skips) team_.run(op.size / kWeightsPerTask, HWY_DYNAMIC_DISPATCH(adamw), op, length);
  if (op.scale != nullptr) *op.scale = op.scale->after_step(skips);
}

}  // namespace graft::cpu
#endif
