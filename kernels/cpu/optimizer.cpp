// Steps along a flat gradient, each after one pass for its norm.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/optimizer.cpp"
#include <hwy/foreach_target.h>

#include <cmath>
#include <numeric>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

void sum_products(const float* first, const float* second, int64_t size, double* sums, Worker& worker) {
  constexpr int64_t kRun = 512;  // summed in float before joining the double
  const Range share = worker.share(size);
  double sum = 0;
  for (int64_t at = share.begin; at < share.end; at += kRun) {
    sum += dot(first + at, second + at, std::min(kRun, share.end - at));
  }
  sums[worker.index()] = sum;
}

void combine(const Combination& op, Combination::Factors factors, Worker& worker) {
  const Floats first = splat(static_cast<float>(factors.first)),
               second = splat(static_cast<float>(factors.second));
  const Range share = worker.share(op.size);
  for_each_vector(share.size(), [&](int64_t i, auto lanes) GRAFT_INLINE {
    const int64_t at = share.begin + i;
    const Floats own = factors.first == 0 ? zeros() : first * lanes.load(op.first + at);
    lanes.store(factors.second == 0 ? own : hn::MulAdd(second, lanes.load(op.second + at), own),
                op.output + at);
  });
}

// What AdamW and SGD have in common.
struct Descent {
  Descent(const auto& op, double norm) : gradient(op.gradient), mask(op.mask), weights(op.weights) {
    const double factor = op.scale ? op.scale->factor : 1;
    clip = static_cast<float>(std::min(1.0, op.max_norm / (norm / factor + 1e-6)) / factor);
    decay = static_cast<float>(1 - double{op.state->learning_rate} * op.weight_decay);
  }

  HWY_INLINE Floats clipped(int64_t at, auto lanes) const { return lanes.load(gradient + at) * splat(clip); }
  HWY_INLINE void move(int64_t at, auto lanes, Floats step, Floats direction) const {
    const Floats kept =
        mask ? hn::IfThenElse(lanes.load(mask + at) > zeros(), splat(decay), splat(1)) : splat(decay);
    lanes.store(hn::NegMulAdd(step, direction, lanes.load(weights + at) * kept), weights + at);
  }

  const float *gradient, *mask;
  float* weights;
  float clip, decay;
};

void adamw(const AdamW& given, double norm, Worker& worker) {
  const AdamW op = given;  // a copy that no store can alias
  const double updates = op.state->step + 1.0 - (op.scale ? op.scale->skipped_steps : 0);
  const double rate = op.state->learning_rate;
  const Descent descent(op, norm);
  const Floats step = splat(static_cast<float>(rate / (1 - std::pow(double{op.beta1}, updates))));
  const Floats unbias = splat(static_cast<float>(1 / std::sqrt(1 - std::pow(double{op.beta2}, updates))));
  const Range share = worker.share(op.size);
  for_each_vector(share.size(), [=](int64_t i, auto lanes) GRAFT_INLINE {
    const int64_t at = share.begin + i;
    const Floats gradient = descent.clipped(at, lanes);
    const Floats first =
        hn::MulAdd(splat(op.beta1), lanes.load(op.first_moment + at), splat(1 - op.beta1) * gradient);
    const Floats second = hn::MulAdd(splat(op.beta2), lanes.load(op.second_moment + at),
                                     splat(1 - op.beta2) * gradient * gradient);
    lanes.store(first, op.first_moment + at);
    lanes.store(second, op.second_moment + at);
    if (rate == 0) return;
    const Floats direction = first / hn::MulAdd(hn::Sqrt(second), unbias, splat(op.epsilon));
    descent.move(at, lanes, step, direction);
  });
}

void sgd(const Sgd& op, double norm, Worker& worker) {
  const Descent descent(op, norm);
  const float rate = op.state->learning_rate;
  const Range share = worker.share(op.size);
  for_each_vector(share.size(), [=](int64_t i, auto lanes) GRAFT_INLINE {
    const int64_t at = share.begin + i;
    Floats direction = descent.clipped(at, lanes);
    if (op.momentum > 0) {
      direction = hn::MulAdd(splat(op.momentum), lanes.load(op.velocity + at), direction);
      lanes.store(direction, op.velocity + at);
    }
    if (rate != 0) descent.move(at, lanes, splat(rate), direction);
  });
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(sum_products);
HWY_EXPORT(combine);
HWY_EXPORT(adamw);
HWY_EXPORT(sgd);

namespace {

constexpr int64_t kWeightsPerTask = 4096;

double product(const Team& team, const float* first, const float* second, int64_t size) {
  auto* sums = reinterpret_cast<double*>(team.shared(2 * team.threads()));
  std::fill_n(sums, team.threads(), 0.0);
  team.run(size / kWeightsPerTask, HWY_DYNAMIC_DISPATCH(sum_products), first, second, size, sums);
  return std::accumulate(sums, sums + team.threads(), 0.0);
}

void descend(const Team& team, auto kernel, const auto& op) {
  const double length = std::sqrt(product(team, op.gradient, op.gradient, op.size));
  const bool skips = op.scale != nullptr && !std::isfinite(length);
  if (!skips) team.run(op.size / kWeightsPerTask, kernel, op, length);
  if (op.scale != nullptr) *op.scale = op.scale->after_step(skips);
}

}  // namespace

void CpuBackend::combine(const Combination& op) {
  const Combination::Products products{
      op.formula == Formula::lean ? product(team_, op.first, op.first, op.size) : 0,
      product(team_, op.second, op.second, op.size),
      op.formula == Formula::rejection ? product(team_, op.first, op.second, op.size) : 0};
  if (op.second_squares) *op.second_squares = products.second / (op.carried() * op.carried());
  if (op.output)
    team_.run(op.size / kWeightsPerTask, HWY_DYNAMIC_DISPATCH(combine), op, op.factors(products));
}

void CpuBackend::adamw(const AdamW& op) { descend(team_, HWY_DYNAMIC_DISPATCH(adamw), op); }

void CpuBackend::sgd(const Sgd& op) { descend(team_, HWY_DYNAMIC_DISPATCH(sgd), op); }

}  // namespace graft::cpu
#endif
