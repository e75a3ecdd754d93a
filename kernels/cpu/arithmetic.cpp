// The peak rate of multiply-adds: enough independent chains to cover their latency on two pipes.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/arithmetic.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

// `one` is an argument, and each chain starts elsewhere, so that the compiler can merge nothing.
void exercise(const Arithmetic& op, float one, double* flops, Worker& worker) {
  constexpr int kChains = 12, kStepsPerRound = 4;
  const Floats ones = splat(one);
  Floats chains[kChains];
  for (int i = 0; i < kChains; ++i) chains[i] = splat(static_cast<float>(i));
  for (int step = 0; step < op.rounds * kStepsPerRound; ++step) {
#pragma GCC unroll 12
    for (Floats& chain : chains) chain = hn::MulAdd(chain, ones, ones);
  }
  Floats total = zeros();
  for (int i = 0; i < kChains; ++i) total += chains[i] - splat(static_cast<float>(i));
  // No total is negative, but the compiler cannot know that, and so keeps every thread's work.
  if (worker.index() != 0 && sum_lanes(total) >= 0) return;
  *op.result = sum_lanes(total);
  *flops = 2.0 * kLanes * kChains * kStepsPerRound * op.rounds * worker.count();
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(exercise);

double CpuBackend::exercise(const Arithmetic& op) {
  double flops = 0;
  team_.run(team_.threads(), HWY_DYNAMIC_DISPATCH(exercise), op, 1.0F, &flops);
  return flops;
}

}  // namespace graft::cpu
#endif
