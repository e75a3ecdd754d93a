// Which accesses CUDA orders, and what must be remembered of a byte to see that two are not ordered.
// Only the end of a launch, __syncthreads and __syncwarp order accesses: shuffles and atomics do not.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "tests/emulator/scheduler.hpp"

namespace graft::emulator {

struct Access {
  uint32_t time = 0;
  uint32_t instruction = 0;  // programs are linked at a low, fixed address
  uint16_t thread = 0;
  bool atomic = false;
};

// Time moves on at every launch, block and barrier.
struct Timeline {
  using Lanes = std::array<uint32_t, kWarpSize>;

  uint32_t now = 0;
  uint32_t launch_start = 0;
  uint32_t block_start = 0;
  uint32_t last_block_barrier = 0;  // or the block's start
  std::array<uint32_t, kMaxBlockThreads / kWarpSize> last_whole_warp_barrier{};
  std::array<Lanes, kMaxBlockThreads> lanes_met{};  // when a thread last heard from each lane of its warp

  void pass_warp_barrier(int warp, uint32_t lanes) {
    ++now;
    if (lanes == ~0U) {
      last_whole_warp_barrier[warp] = now;
      return;
    }
    Lanes* known = &lanes_met[warp * kWarpSize];
    Lanes pooled{};
    for (uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
      const int lane = std::countr_zero(rest);
      known[lane][lane] = now;
      for (int other = 0; other < kWarpSize; ++other)
        pooled[other] = std::max(pooled[other], known[lane][other]);
    }
    for (uint32_t rest = lanes; rest != 0; rest &= rest - 1) known[std::countr_zero(rest)] = pooled;
  }

  // Whether `earlier` may overlap in time with what `thread` does now. What came before `horizon` cannot.
  bool concurrent(const Access& earlier, unsigned thread, uint32_t horizon) const {
    if (earlier.time < last_block_barrier) return earlier.time >= horizon && earlier.time < block_start;
    if (earlier.thread == thread) return false;
    if (earlier.thread / kWarpSize != thread / kWarpSize) return true;
    return earlier.time >= last_whole_warp_barrier[thread / kWarpSize] &&
           earlier.time >= lanes_met[thread][earlier.thread % kWarpSize];
  }
};

// A read replaces one that is ordered before it. Blocks and warps run one after another, so a later
// write that races with any read races with one of two concurrent reads, unless a __syncwarp of part
// of the warp orders just those two.
struct History {
  Access write;
  std::array<Access, 2> reads;
};

}  // namespace graft::emulator
