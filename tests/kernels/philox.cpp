// The draws themselves, on which the oracles of dropout and of the probes rest.
#include "kernels/philox.hpp"

#include <doctest/doctest.h>

#include <array>
#include <cmath>

namespace graft::test {
namespace {

using BlockWords = std::array<uint32_t, 4>;

BlockWords words(const PhiloxBlock& block) { return std::to_array(block.word); }

constexpr int kBlocks = 50000;
constexpr StepState kStep{.step = 3};
constexpr RandomSite kRandom{42, 7, &kStep};

// Whether the mean of kBlocks draws is within 4.5 standard errors of its expectation.
bool plausible(double sum, double expectation, double variance) {
  return std::abs(sum / kBlocks - expectation) <= 4.5 * std::sqrt(variance / kBlocks);
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("philox: the known answers of Random123") {
  CHECK(words(philox(0, {})) == BlockWords{0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8});
  CHECK(words(philox(~uint64_t{0}, {{~0U, ~0U, ~0U, ~0U}})) ==
        BlockWords{0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD});
  const StepState step{.step = 0x03707344};
  CHECK(words(draw_block({0x299F31D0A4093822, 0x13198A2E, &step}, 0x243F6A88, 0x85A308D3)) ==
        BlockWords{0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1});
}

TEST_CASE("philox: each dropout draw of a block keeps its share, independently of the next") {
  for (const float rate : {0.F, 0.1F, 0.5F, 0.9F}) {
    const double share = 1.0 - rate, both = share * share;
    CHECK(std::abs(dropout_scale(rate) * share - 1) < 2e-4);
    for (int index = 0; index < kDropoutDrawsPerBlock; ++index) {
      int kept = 0, kept_with_next = 0;
      for (int row = 0; row < kBlocks; ++row) {
        const PhiloxBlock block = draw_block(kRandom, row, 0);
        if (dropout_draw(block, index) < dropout_threshold(rate)) continue;
        ++kept;
        kept_with_next += dropout_draw(block, (index + 1) % kDropoutDrawsPerBlock) >= dropout_threshold(rate);
      }
      CHECK(plausible(kept, share, share * (1 - share)));
      CHECK(plausible(kept_with_next, both, both * (1 - both)));
    }
  }
}

TEST_CASE("philox: each normal draw of a block has a normal's moments, and no correlation with another") {
  for (int index = 0; index < kNormalDrawsPerBlock; ++index) {
    double sum = 0, squares = 0, cubes = 0, fourths = 0, with_next = 0, with_opposite = 0;
    for (int block = 0; block < kBlocks; ++block) {
      const NormalDraws draws = normal_draws(draw_block(kRandom, block, 1));
      const double x = draws.value[index];
      sum += x;
      squares += x * x;
      cubes += x * x * x;
      fourths += x * x * x * x;
      with_next += x * draws.value[(index + 1) % kNormalDrawsPerBlock];
      with_opposite += x * draws.value[(index + 2) % kNormalDrawsPerBlock];
    }
    CHECK(plausible(sum, 0, 1));
    CHECK(plausible(squares, 1, 2));
    CHECK(plausible(cubes, 0, 15));
    CHECK(plausible(fourths, 3, 96));
    CHECK(plausible(with_next, 0, 1));
    CHECK(plausible(with_opposite, 0, 1));
  }
}

TEST_CASE("philox: the extreme words stay inside the unit interval") {
  CHECK(unit_interval(0) > 0);
  CHECK(unit_interval(~0U) < 1);
}

TEST_SUITE_END();

}  // namespace
}  // namespace graft::test
