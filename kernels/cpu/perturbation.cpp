// Probes and the gradient estimate, both straight from the counter: no direction is ever stored.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/perturbation.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/philox-inl.hpp"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

inline constexpr int kCoordinates = kLanes * kNormalDrawsPerBlock;  // drawn at once

// Lane l of value[j] is coordinate 4 l + j of those drawn.
struct NormalLanes {
  Floats value[kNormalDrawsPerBlock];
};

HWY_INLINE Floats unit_intervals(Words words) {
  return (hn::ConvertTo(kFloats, hn::BitCast(kInts, hn::ShiftRight<9>(words))) + splat(0.5F)) *
         splat(0x1p-23F);
}

HWY_INLINE NormalLanes draw_normals(const RandomSite& random, int64_t group, int direction) {
  const BlockLanes blocks = draw_blocks(random, hn::Iota(kWords, static_cast<uint32_t>(group * kLanes)),
                                        hn::Set(kWords, direction));
  NormalLanes normals;
  for (int i = 0; i < kNormalDrawsPerBlock; i += 2) {
    const Floats radius = hn::Sqrt(splat(-2) * hn::Log(kFloats, unit_intervals(blocks.word[i])));
    const Floats angle = splat(kTwoPi) * (unit_intervals(blocks.word[i + 1]) - splat(0.5F));
    normals.value[i] = radius * hn::Cos(kFloats, angle);
    normals.value[i + 1] = radius * hn::Sin(kFloats, angle);
  }
  return normals;
}

HWY_INLINE void store_in_order(const NormalLanes& lanes, float* coordinates) {
  hn::StoreInterleaved4(lanes.value[0], lanes.value[1], lanes.value[2], lanes.value[3], kFloats, coordinates);
}

void perturb(const Perturbation& op, Worker& worker) {
  const Floats probe_size = splat(op.random.state->probe_size);
  for_each_piece(worker, op.replicas / 2, divide_up(op.size, kCoordinates), [&](int pair, Range groups) {
    float *ahead = op.probes[2 * pair], *behind = op.probes[2 * pair + 1];
    for (int64_t group = groups.begin; group < groups.end; ++group) {
      float direction[kCoordinates];
      store_in_order(draw_normals(op.random, group, op.first_probe / 2 + pair), direction);
      const int64_t first = group * kCoordinates;
      for_each_vector(
          std::min<int64_t>(kCoordinates, op.size - first), [&](int64_t i, auto lanes) GRAFT_INLINE {
            const Floats center = lanes.load(op.center + first + i), along = kAll.load(direction + i);
            lanes.store(hn::MulAdd(probe_size, along, center), ahead + first + i);
            lanes.store(hn::NegMulAdd(probe_size, along, center), behind + first + i);
          });
    }
  });
}

void estimate_gradient(const GradientEstimate& op, Worker& worker) {
  const double share = 1 / (2.0 * op.random.state->probe_size * op.directions);
  const Range groups = worker.share(divide_up(op.size, kCoordinates));
  for (int64_t group = groups.begin; group < groups.end; ++group) {
    NormalLanes sums{{zeros(), zeros(), zeros(), zeros()}};
    for (int k = 0; k < op.directions; ++k) {
      const Floats slope = splat(static_cast<float>((op.losses[2 * k] - op.losses[2 * k + 1]) * share));
      const NormalLanes normals = draw_normals(op.random, group, k);
      for (int j = 0; j < kNormalDrawsPerBlock; ++j)
        sums.value[j] = hn::MulAdd(slope, normals.value[j], sums.value[j]);
    }
    float ordered[kCoordinates];
    store_in_order(sums, ordered);
    const int64_t first = group * kCoordinates;
    std::copy_n(ordered, std::min<int64_t>(kCoordinates, op.size - first), op.gradient + first);
  }
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graft::cpu {

HWY_EXPORT(perturb);
HWY_EXPORT(estimate_gradient);

constexpr int64_t kDrawsPerTask = 2048;

void CpuBackend::perturb(const Perturbation& op) {
  team_.run(op.size * op.replicas / 2 / kDrawsPerTask, HWY_DYNAMIC_DISPATCH(perturb), op);
}

void CpuBackend::estimate_gradient(const GradientEstimate& op) {
  team_.run(op.size * op.directions / kDrawsPerTask, HWY_DYNAMIC_DISPATCH(estimate_gradient), op);
}

}  // namespace graft::cpu
#endif
