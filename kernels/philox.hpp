// Counter-based random draws (Philox4x32-10, Salmon et al. 2011). A draw is a function of the seed,
// the step, the site and a position, so nothing is stored and every backend draws the same.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/operands.hpp"

namespace graft {

inline constexpr int kPhiloxRounds = 10;
inline constexpr uint32_t kPhiloxMultiplier0 = 0xD2511F53, kPhiloxMultiplier1 = 0xCD9E8D57;
inline constexpr uint32_t kPhiloxKeyStep0 = 0x9E3779B9, kPhiloxKeyStep1 = 0xBB67AE85;

struct PhiloxBlock {
  uint32_t word[4];
};

GRAFT_HOST_DEVICE inline PhiloxBlock philox(uint64_t seed, PhiloxBlock counter) {
  auto key0 = static_cast<uint32_t>(seed), key1 = static_cast<uint32_t>(seed >> 32);
  for (int round = 0; round < kPhiloxRounds; ++round) {
    const uint64_t product0 = uint64_t{kPhiloxMultiplier0} * counter.word[0];
    const uint64_t product1 = uint64_t{kPhiloxMultiplier1} * counter.word[2];
    counter = {
        {static_cast<uint32_t>(product1 >> 32) ^ counter.word[1] ^ key0, static_cast<uint32_t>(product1),
         static_cast<uint32_t>(product0 >> 32) ^ counter.word[3] ^ key1, static_cast<uint32_t>(product0)}};
    key0 += kPhiloxKeyStep0;
    key1 += kPhiloxKeyStep1;
  }
  return counter;
}

GRAFT_HOST_DEVICE inline PhiloxBlock draw_block(const RandomSite& random, uint32_t first, uint32_t second) {
  return philox(random.seed, {{first, second, random.site, random.state->step}});
}

// Dropout takes eight 16-bit draws from a block, and keeps a value whose draw reaches the threshold.
//   matrix element:        draw_block(random, row, column / 8),               draw column % 8
//   attention probability: draw_block(random, query * heads + head, key / 8), draw key % 8
// `query` is numbered across the batch, and `key` within its graph.
inline constexpr int kDropoutDrawsPerBlock = 8;

GRAFT_HOST_DEVICE inline uint32_t dropout_draw(const PhiloxBlock& block, int index) {
  return (block.word[index / 2] >> (index % 2 * 16)) & 0xFFFF;
}

GRAFT_HOST_DEVICE inline uint32_t dropout_threshold(float rate) {
  return static_cast<uint32_t>(rate * 65536.0F);
}

GRAFT_HOST_DEVICE inline float dropout_scale(float rate) {
  return 65536.0F / static_cast<float>(65536 - dropout_threshold(rate));
}

// A probe direction takes four normal draws from a block, by Box and Muller's transform:
//   coordinate i of direction k: normal_draws(draw_block(random, i / 4, k)).value[i % 4]
inline constexpr int kNormalDrawsPerBlock = 4;
inline constexpr float kTwoPi = 6.28318530717958648F;

struct NormalDraws {
  float value[kNormalDrawsPerBlock];
};

// Strictly inside (0, 1), and exact in float.
GRAFT_HOST_DEVICE inline float unit_interval(uint32_t word) {
  return (static_cast<float>(word >> 9) + 0.5F) * 0x1p-23F;
}

GRAFT_HOST_DEVICE inline NormalDraws normal_draws(const PhiloxBlock& block) {
  NormalDraws draws{};
  for (int i = 0; i < kNormalDrawsPerBlock; i += 2) {
    const float radius = sqrtf(-2.0F * logf(unit_interval(block.word[i])));
    const float angle = kTwoPi * (unit_interval(block.word[i + 1]) - 0.5F);
    draws.value[i] = radius * cosf(angle);
    draws.value[i + 1] = radius * sinf(angle);
  }
  return draws;
}

}  // namespace graft
