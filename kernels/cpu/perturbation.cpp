// Probes and the gradient estimate, both straight from the counter: no direction is ever stored.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/perturbation.cpp"
#include <hwy/foreach_target.h>

#include <numeric>

#include "kernels/cpu/philox-inl.hpp"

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

// The coefficients come from the highest power down.
HWY_INLINE Floats polynomial(Floats x, float highest, auto... others) {
  Floats sum = splat(highest);
  ((sum = hn::MulAdd(sum, x, splat(others))), ...);
  return sum;
}

// sqrt(-2 ln x) for x in (0, 1). With x = 2^e m and m near 1, ln m is 2 atanh((m - 1) / (m + 1)).
HWY_INLINE Floats radius_of(Floats x) {
  constexpr int32_t kRootOfHalf = 0x3F3504F3;
  const auto bits = hn::BitCast(kInts, x), exponent = hn::ShiftRight<23>(bits - hn::Set(kInts, kRootOfHalf));
  const Floats near_one = hn::BitCast(kFloats, bits - hn::ShiftLeft<23>(exponent));
  const Floats ratio = (near_one - splat(1)) / (near_one + splat(1));
  const Floats series = ratio * polynomial(ratio * ratio, -4.0F / 7, -4.0F / 5, -4.0F / 3, -4.0F);
  return hn::Sqrt(hn::MulAdd(hn::ConvertTo(kFloats, exponent), splat(-2 / kLog2E), series));
}

// sin(2 pi t) for t within a quarter of 0, to 1e-7.
HWY_INLINE Floats sine_of_turns(Floats t) {
  return t * polynomial(t * t, 39.536706F, -76.549782F, 81.601004F, -41.341655F, 6.2831852F);
}

HWY_INLINE NormalLanes draw_normals(const RandomSite& random, int64_t group, int direction) {
  const BlockLanes blocks = draw_blocks(random, hn::Iota(kWords, static_cast<uint32_t>(group * kLanes)),
                                        hn::Set(kWords, direction));
  NormalLanes normals;
  for (int i = 0; i < kNormalDrawsPerBlock; i += 2) {
    const Floats radius = radius_of(unit_intervals(blocks.word[i]));
    const Floats turns = unit_intervals(blocks.word[i + 1]) - splat(0.5F), size = hn::Abs(turns);
    normals.value[i] = radius * sine_of_turns(splat(0.25F) - size);
    normals.value[i + 1] =
        radius * sine_of_turns(hn::CopySignToAbs(hn::Min(size, splat(0.5F) - size), turns));
  }
  return normals;
}

HWY_INLINE void store_in_order(const NormalLanes& lanes, float* coordinates) {
  hn::StoreInterleaved4(lanes.value[0], lanes.value[1], lanes.value[2], lanes.value[3], kFloats, coordinates);
}

void perturb(const Perturbation& op, Worker& worker) {
  const Sides sides = op.sides;
  const int end = op.first_probe + op.replicas, first_direction = sides.direction(op.first_probe);
  const int directions = sides.direction(end - 1) + 1 - first_direction;
  for_each_piece(worker, directions, divide_up(op.size, kCoordinates), [&](int index, Range groups) {
    const int k = first_direction + index;
    for (int64_t group = groups.begin; group < groups.end; ++group) {
      float direction[kCoordinates];
      store_in_order(draw_normals(op.random, group, k), direction);
      const int64_t first = group * kCoordinates;
      const float *center = op.center + first, *mask = op.mask ? op.mask + first : nullptr;
      for (int probe = std::max(op.first_probe, k * sides.count);
           probe < std::min(end, (k + 1) * sides.count); ++probe) {
        const Floats move = splat(sides.sign(probe) * op.random.state->probe_size);
        float* moved = op.probes[probe - op.first_probe] + first;
        for_each_vector(
            std::min<int64_t>(kCoordinates, op.size - first), [&](int64_t i, auto lanes) GRAFT_INLINE {
              const Floats length = mask ? move * lanes.load(mask + i) : move;
              lanes.store(hn::MulAdd(length, kAll.load(direction + i), lanes.load(center + i)), moved + i);
            });
      }
    }
  });
}

void estimate_gradient(const GradientEstimate& op, Worker& worker) {
  const double share = 1 / (double{op.random.state->probe_size} * op.sides.count * op.directions);
  const Range groups = worker.share(divide_up(op.size, kCoordinates));
  for (int64_t group = groups.begin; group < groups.end; ++group) {
    NormalLanes sums{{zeros(), zeros(), zeros(), zeros()}};
    for (int k = 0; k < op.directions; ++k) {
      const Floats slope = splat(static_cast<float>(op.sides.rise(k, op.losses, op.center_loss) * share));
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

namespace {

constexpr int64_t kDrawsPerTask = 2048;

void perturb_coordinates(const Perturbation& op, Worker& worker) {
  for_each_piece(worker, op.replicas, op.size, [&](int replica, Range part) {
    const int probe = op.first_probe + replica;
    std::copy_n(op.center + part.begin, part.size(), op.probes[replica] + part.begin);
    const int64_t moved = op.coordinates.drawn(op.random, op.sides.direction(probe));
    if (moved >= part.begin && moved < part.end)
      op.probes[replica][moved] += op.sides.sign(probe) * op.random.state->probe_size;
  });
}

}  // namespace

void CpuBackend::perturb(const Perturbation& op) {
  const int64_t tasks = op.size * op.replicas / 2 / kDrawsPerTask;
  if (op.coordinates.count > 0) return team_.run(tasks, perturb_coordinates, op);
  team_.run(tasks, HWY_DYNAMIC_DISPATCH(perturb), op);
}

void CpuBackend::estimate_gradient(const GradientEstimate& op) {
  if (op.total) *op.total = std::accumulate(op.losses, op.losses + op.directions * op.sides.count, *op.total);
  if (op.coordinates.count == 0)
    return team_.run(op.size * op.directions / kDrawsPerTask, HWY_DYNAMIC_DISPATCH(estimate_gradient), op);
  const double distance = double{op.random.state->probe_size} * op.sides.count;
  for (int k = 0; k < op.directions; ++k)
    op.gradient[op.coordinates.drawn(op.random, k)] = op.sides.rise(k, op.losses, op.center_loss) / distance;
}

}  // namespace graft::cpu
#endif
