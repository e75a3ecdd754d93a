// Blends and running maxima, which join the blocks under each topology.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

void blend(const Blend& op, Worker& worker) {
  const Floats first_weight = splat(op.first_weight), second_weight = splat(op.second_weight);
  for_each_piece(worker, op.replicas, *op.rows.count, [&](int replica, Range rows) {
    const int64_t start = rows.begin * op.width;
    const float *first = op.first[replica], *second = op.second[replica];
    float* output = op.output[replica];
    for_each_vector(rows.size() * op.width, [=](int64_t i, auto lanes) GRAFT_INLINE {
      Floats sum = first_weight * lanes.load(first + start + i);
      if (second) sum = hn::MulAdd(second_weight, lanes.load(second + start + i), sum);
      lanes.store(sum, output + start + i);
    });
  });
}

// These two mix bytes and floats, and are left to the compiler's vectoriser.
void maximum(const Maximum& op, Worker& worker) {
  for_each_piece(worker, op.replicas, *op.rows.count, [&](int replica, Range rows) {
    const int64_t begin = rows.begin * op.width, end = rows.end * op.width;
    const float* __restrict candidate = op.candidate[replica];
    float* __restrict best = op.best[replica];
    uint8_t* __restrict winners = op.saved_winners;
    const auto index = static_cast<uint8_t>(op.index);
    if (index == 0) {
      std::copy(candidate + begin, candidate + end, best + begin);
      if (winners) std::fill(winners + begin, winners + end, 0);
      return;
    }
    if (winners) {
      for (int64_t i = begin; i < end; ++i) {
        const uint8_t before = winners[i];
        winners[i] = candidate[i] <= best[i] ? before : index;
      }
    }
    // Written so that a NaN candidate wins, and shows in the loss.
    for (int64_t i = begin; i < end; ++i) best[i] = candidate[i] <= best[i] ? best[i] : candidate[i];
  });
}

void maximum_backward(const Maximum& op, const MaximumGradients& gradients, Worker& worker) {
  const Range rows = worker.share(*op.rows.count);
  const int64_t begin = rows.begin * op.width, end = rows.end * op.width;
  const uint8_t* __restrict winners = op.saved_winners;
  const float* __restrict best = gradients.best;
  float* __restrict candidate = gradients.candidate;
  const auto index = static_cast<uint8_t>(op.index);
  if (!gradients.accumulate) std::fill(candidate + begin, candidate + end, 0.0F);
  for (int64_t i = begin; i < end; ++i) {
    const float given = best[i];
    candidate[i] += winners[i] == index ? given : 0.0F;
  }
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(blend);
HWY_EXPORT(maximum);
HWY_EXPORT(maximum_backward);

void CpuBackend::blend(const Blend& op) {
  team_.run_over_rows(op.replicas * *op.rows.count, HWY_DYNAMIC_DISPATCH(blend), op);
}

void CpuBackend::maximum(const Maximum& op) {
  team_.run_over_rows(op.replicas * *op.rows.count, HWY_DYNAMIC_DISPATCH(maximum), op);
}

void CpuBackend::maximum_backward(const Maximum& op, const MaximumGradients& gradients) {
  team_.run_over_rows(*op.rows.count, HWY_DYNAMIC_DISPATCH(maximum_backward), op, gradients);
}

}  // namespace graft::cpu
#endif
