// The draws of kernels/philox.hpp, a block in each lane.
#if defined(GRAFT_CPU_PHILOX_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRAFT_CPU_PHILOX_INL
#undef GRAFT_CPU_PHILOX_INL
#else
#define GRAFT_CPU_PHILOX_INL
#endif

#include "kernels/cpu/simd-inl.hpp"
#include "kernels/philox.hpp"

HWY_BEFORE_NAMESPACE();
namespace graft::cpu::HWY_NAMESPACE {

struct BlockLanes {
  Words word[4];
};

HWY_INLINE BlockLanes draw_blocks(const RandomSite& random, Words first, Words second) {
  // Even and odd lanes run apart, each in the low half of a 64-bit lane, where the multiplier wants it.
  const hn::Repartition<uint64_t, WordTag> wide;
  const auto high = [=](Words pair) GRAFT_INLINE {
    return hn::BitCast(kWords, hn::ShiftRight<32>(hn::BitCast(wide, pair)));
  };
  const auto times = [](Words low, uint32_t multiplier) GRAFT_INLINE {
    return hn::BitCast(kWords, hn::MulEven(low, hn::Set(kWords, multiplier)));
  };
  const Words site = hn::Set(kWords, random.site), step = hn::Set(kWords, random.state->step);
  BlockLanes halves[2] = {{{first, second, site, step}}, {{high(first), high(second), site, step}}};
  Words key0 = hn::Set(kWords, static_cast<uint32_t>(random.seed));
  Words key1 = hn::Set(kWords, static_cast<uint32_t>(random.seed >> 32));
#pragma GCC unroll 10
  for (int round = 0; round < kPhiloxRounds; ++round) {
    for (BlockLanes& half : halves) {
      const Words product0 = times(half.word[0], kPhiloxMultiplier0);
      const Words product1 = times(half.word[2], kPhiloxMultiplier1);
      half = {{hn::Xor3(high(product1), half.word[1], key0), product1,
               hn::Xor3(high(product0), half.word[3], key1), product0}};
    }
    key0 += hn::Set(kWords, kPhiloxKeyStep0);
    key1 += hn::Set(kWords, kPhiloxKeyStep1);
  }
  BlockLanes blocks;
  for (int i = 0; i < 4; ++i) {
    const Words odd = hn::BitCast(kWords, hn::ShiftLeft<32>(hn::BitCast(wide, halves[1].word[i])));
    blocks.word[i] = hn::OddEven(odd, halves[0].word[i]);
  }
  return blocks;
}

// Turns 16-bit draws, one a lane, into dropout's factors.
class DropoutFactors {
 public:
  explicit DropoutFactors(float rate)
      : last_dropped_(static_cast<int32_t>(dropout_threshold(rate)) - 1), scale_(dropout_scale(rate)) {}

  HWY_INLINE Floats operator()(Words draws) const {
    const auto kept = hn::BitCast(kInts, draws) > hn::Set(kInts, last_dropped_);
    return hn::IfThenElseZero(hn::RebindMask(kFloats, kept), splat(scale_));
  }

 private:
  int32_t last_dropped_;
  float scale_;
};

}  // namespace graft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
