// Each lane files its factors, and the last to arrive multiplies for all. Warps run one at a time.
#include "tests/emulator/tensor_core.hpp"

#include <cuda_fp16.h>

#include <array>

namespace graft::emulator {
namespace {

constexpr int kRows = 16, kColumns = 8, kDepth = 8;

float left[kRows][kDepth], right[kDepth][kColumns];
std::array<float*, kWarpSize> lane_sums;
int arrived = 0;

uint16_t half_bits(float value) { return __half_raw(__float2half_rn(value)).x; }

float half_value(uint32_t bits) {
  static const auto values = [] {
    std::array<float, 1 << 16> table{};
    for (size_t i = 0; i < table.size(); ++i) table[i] = __half2float(__half_raw{static_cast<uint16_t>(i)});
    return table;
  }();
  return values[bits & 0xFFFF];
}

void multiply() {
  float product[kRows][kColumns] = {};
  for (int row = 0; row < kRows; ++row)
    for (int k = 0; k < kDepth; ++k)
      for (int column = 0; column < kColumns; ++column)
        product[row][column] += left[row][k] * right[k][column];
  for (int lane = 0; lane < kWarpSize; ++lane)
    for (int i = 0; i < 4; ++i) lane_sums[lane][i] += product[lane / 4 + i / 2 * 8][lane % 4 * 2 + i % 2];
}

}  // namespace

float round_to_half(float value) { return half_value(half_bits(value)); }

uint32_t pack_halves(float first, float second) {
  return half_bits(first) | uint32_t{half_bits(second)} << 16;
}

void multiply_in_warp(float (&sums)[4], uint32_t left_upper, uint32_t left_lower, uint32_t right_pair,
                      Site site) {
  const int lane = running_thread % kWarpSize, group = lane / 4;
  for (int i = 0; i < 2; ++i) {
    const int k = lane % 4 * 2 + i;
    left[group][k] = half_value(left_upper >> 16 * i);
    left[group + 8][k] = half_value(left_lower >> 16 * i);
    right[k][group] = half_value(right_pair >> 16 * i);
  }
  lane_sums[lane] = sums;
  if (++arrived == kWarpSize) {
    arrived = 0;
    multiply();
  }
  meet_in_warp(WarpCall::product, ~0U, 0, 0, site);
}

}  // namespace graft::emulator
