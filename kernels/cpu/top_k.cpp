// Each row's largest values. Magnitudes order as their bits do, so a threshold is found a bit at a time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/top_k.cpp"
#include <hwy/foreach_target.h>

#include <bit>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

HWY_INLINE hn::Vec<IntTag> magnitudes(Floats values) { return hn::BitCast(kInts, hn::Abs(values)); }

// The values whose magnitude is above `bound`, which is not negative.
HWY_INLINE int count_above(const float* row, int width, int32_t bound) {
  size_t count = 0;
  for_each_vector(width, [&](int64_t i, auto lanes) GRAFT_INLINE {
    count += hn::CountTrue(kInts, magnitudes(lanes.load(row + i)) > hn::Set(kInts, bound));
  });
  return static_cast<int>(count);
}

void keep_top_of_row(const float* row, int width, int keep, float* output, uint8_t* saved) {
  // The highest that `keep` magnitudes reach, or a lower one that no more reach.
  int32_t threshold = 0;
  int reaching = width;
  for (int32_t bit = 1 << 30; bit > 0 && reaching > keep; bit /= 2) {
    const int count = count_above(row, width, (threshold | bit) - 1);
    if (count < keep) continue;
    threshold |= bit;
    reaching = count;
  }
  if (reaching == keep && !saved) {
    for_each_vector(width, [&](int64_t i, auto lanes) GRAFT_INLINE {
      const Floats values = lanes.load(row + i);
      const auto kept = hn::RebindMask(kFloats, magnitudes(values) > hn::Set(kInts, threshold - 1));
      lanes.store(hn::IfThenElseZero(kept, values), output + i);
    });
    return;
  }
  int equals_left = keep - count_above(row, width, threshold);
  for (int i = 0; i < width; ++i) {
    const int32_t magnitude = std::bit_cast<int32_t>(row[i]) & INT32_MAX;
    const bool kept = magnitude == threshold ? equals_left-- > 0 : magnitude > threshold;
    output[i] = kept ? row[i] : 0;
    if (saved) saved[i] = kept;
  }
}

void keep_top(const TopK& op, Worker& worker) {
  for_each_piece(worker, op.replicas, *op.rows.count, [&](int replica, Range rows) {
    for (int64_t at = rows.begin * op.width; at < rows.end * op.width; at += op.width) {
      keep_top_of_row(op.input[replica] + at, op.width, op.keep, op.output[replica] + at,
                      op.saved_kept ? op.saved_kept + at : nullptr);
    }
  });
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(keep_top);

void CpuBackend::keep_top(const TopK& op) {
  team_.run_over_rows(op.replicas * *op.rows.count, HWY_DYNAMIC_DISPATCH(keep_top), op);
}

void CpuBackend::keep_top_backward(const TopK& op, const float* output_gradient, float* input_gradient) {
  team_.run_over_rows(*op.rows.count, [&](Worker& worker) {
    const Range rows = worker.share(*op.rows.count);
    const uint8_t* __restrict kept = op.saved_kept;
    for (int64_t i = rows.begin * op.width, end = rows.end * op.width; i < end; ++i) {
      const float given = output_gradient[i];
      input_gradient[i] += kept[i] ? given : 0.0F;
    }
  });
}

}  // namespace graft::cpu
#endif
