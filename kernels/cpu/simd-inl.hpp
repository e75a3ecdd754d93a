// Vectors of floats, and loops over rows of any width. Like every -inl header, this is compiled once
// for each instruction set.
#if defined(GRAFT_CPU_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRAFT_CPU_SIMD_INL
#undef GRAFT_CPU_SIMD_INL
#else
#define GRAFT_CPU_SIMD_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "kernels/cpu/operations.hpp"

#define GRAFT_INLINE __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr int kLanes = HWY_MIN(HWY_LANES(float), kMaxLanes);
static_assert(kLanes >= 4, "the CPU backend needs vectors of at least 128 bits");

using FloatTag = hn::FixedTag<float, kLanes>;
using WordTag = hn::FixedTag<uint32_t, kLanes>;
using IntTag = hn::FixedTag<int32_t, kLanes>;
using QuadTag = hn::Full128<float>;
using Floats = hn::Vec<FloatTag>;
using Words = hn::Vec<WordTag>;
using Quad = hn::Vec<QuadTag>;
inline constexpr FloatTag kFloats;
inline constexpr WordTag kWords;
inline constexpr IntTag kInts;
inline constexpr QuadTag kQuad;

HWY_INLINE Floats splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Floats zeros() { return hn::Zero(kFloats); }

// The sum of a vector's groups of four lanes.
template <typename Tag = FloatTag>
HWY_INLINE Quad sum_quads(hn::Vec<Tag> values) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return values;
  } else {
    const hn::Half<Tag> half;
    return sum_quads<hn::Half<Tag>>(hn::LowerHalf(half, values) + hn::UpperHalf(half, values));
  }
}

HWY_INLINE float sum_lanes(Floats values) { return hn::GetLane(hn::SumOfLanes(kQuad, sum_quads(values))); }

// Access to a whole vector, or to its first lanes with the others read as zero.
struct AllLanes {
  HWY_INLINE Floats load(const float* from) const { return hn::LoadU(kFloats, from); }
  HWY_INLINE void store(Floats values, float* to) const { hn::StoreU(values, kFloats, to); }
  HWY_INLINE void add(Floats values, float* to) const { store(load(to) + values, to); }
  HWY_INLINE Floats only(Floats values) const { return values; }
};
inline constexpr AllLanes kAll;

struct FirstLanes {
  int count;

#if HWY_TARGET == HWY_AVX3
  HWY_INLINE Floats load(const float* from) const {
    return hn::MaskedLoad(hn::FirstN(kFloats, count), kFloats, from);
  }
  HWY_INLINE void store(Floats values, float* to) const {
    hn::BlendedStore(values, hn::FirstN(kFloats, count), kFloats, to);
  }
#else
  // Elsewhere Highway's masked access may touch the other lanes' memory.
  HWY_INLINE Floats load(const float* from) const {
    float lanes[kLanes] = {};
    std::memcpy(lanes, from, count * sizeof(float));
    return kAll.load(lanes);
  }
  HWY_INLINE void store(Floats values, float* to) const {
    float lanes[kLanes];
    kAll.store(values, lanes);
    std::memcpy(to, lanes, count * sizeof(float));
  }
#endif
  HWY_INLINE void add(Floats values, float* to) const { store(load(to) + values, to); }
  HWY_INLINE Floats only(Floats values) const {
    return hn::IfThenElseZero(hn::FirstN(kFloats, count), values);
  }
};

// Calls visit(offset, lanes) over [0, size), where `lanes` is an AllLanes or, last, a FirstLanes.
HWY_INLINE void for_each_vector(int64_t size, const auto& visit) {
  int64_t at = 0;
  for (; at + kLanes <= size; at += kLanes) visit(at, kAll);
  if (at < size) visit(at, FirstLanes{static_cast<int>(size - at)});
}

// to = weight * from.
HWY_INLINE void set_scaled(float* to, float weight, const float* from, int64_t size) {
  for_each_vector(size, [=](int64_t i, auto lanes)
                            GRAFT_INLINE { lanes.store(splat(weight) * lanes.load(from + i), to + i); });
}

// to += weight * from.
HWY_INLINE void add_scaled(float* to, float weight, const float* from, int64_t size) {
  for_each_vector(size, [=](int64_t i, auto lanes) GRAFT_INLINE {
    lanes.store(hn::MulAdd(splat(weight), lanes.load(from + i), lanes.load(to + i)), to + i);
  });
}

HWY_INLINE float dot(const float* first, const float* second, int64_t size) {
  Floats sum = zeros();
  for_each_vector(size, [&](int64_t i, auto lanes) GRAFT_INLINE {
    sum = hn::MulAdd(lanes.load(first + i), lanes.load(second + i), sum);
  });
  return sum_lanes(sum);
}

// Four rows of four floats become four columns.
HWY_INLINE void transpose_quads(const float* from, int64_t from_stride, float* to, int64_t to_stride) {
  const Quad a = hn::LoadU(kQuad, from), b = hn::LoadU(kQuad, from + from_stride);
  const Quad c = hn::LoadU(kQuad, from + 2 * from_stride), d = hn::LoadU(kQuad, from + 3 * from_stride);
  const Quad low_ac = hn::InterleaveLower(kQuad, a, c), high_ac = hn::InterleaveUpper(kQuad, a, c);
  const Quad low_bd = hn::InterleaveLower(kQuad, b, d), high_bd = hn::InterleaveUpper(kQuad, b, d);
  hn::StoreU(hn::InterleaveLower(kQuad, low_ac, low_bd), kQuad, to);
  hn::StoreU(hn::InterleaveUpper(kQuad, low_ac, low_bd), kQuad, to + to_stride);
  hn::StoreU(hn::InterleaveLower(kQuad, high_ac, high_bd), kQuad, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(kQuad, high_ac, high_bd), kQuad, to + 3 * to_stride);
}

inline constexpr float kLog2E = 1.44269504088896341F;

// 2^x within 3e-7 relative, for x under 127; exactly 0 from -127 down. NaN stays NaN.
template <typename Vector>
HWY_INLINE Vector power_of_two(Vector x) {
  const hn::DFromV<Vector> tag;
  // Adding this leaves round(x) + 127, the result's exponent field, in the lowest bits.
  const Vector shifter = hn::Set(tag, 0x1.8p23F + 127);
  x = hn::Max(hn::Set(tag, -127), x);
  const Vector shifted = x + shifter, fraction = x - (shifted - shifter);
  Vector series = hn::MulAdd(hn::Set(tag, 1.32647352e-03F), fraction, hn::Set(tag, 9.67151753e-03F));
  series = hn::MulAdd(series, fraction, hn::Set(tag, 5.55073377e-02F));
  series = hn::MulAdd(series, fraction, hn::Set(tag, 2.40222420e-01F));
  series = hn::MulAdd(series, fraction, hn::Set(tag, 6.93146978e-01F));
  series = hn::MulAdd(series, fraction, hn::Set(tag, 1));
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<decltype(tag)>(), shifted));
  return series * hn::BitCast(tag, exponent);
}

HWY_INLINE Floats sigmoid(Floats x) {
  return splat(1) / (splat(1) + power_of_two(hn::Min(splat(126), x * splat(-kLog2E))));
}

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
