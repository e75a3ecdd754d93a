// Half precision, and the warp-wide product of kernels/cuda/mma.cuh. Products are exact, as on a card;
// sums are rounded to the nearest, where a card may truncate them.
#pragma once

#include <cstdint>

#include "tests/emulator/scheduler.hpp"

namespace graft::emulator {

float round_to_half(float value);
uint32_t pack_halves(float first, float second);

// One meeting of the whole warp.
void multiply_in_warp(float (&sums)[4], uint32_t left_upper, uint32_t left_lower, uint32_t right_pair,
                      Site site = Site::current());

}  // namespace graft::emulator
