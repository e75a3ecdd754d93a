// What the scheduler and the device tell the checker of memory accesses. A program links one of two:
// address_checker.cpp with ASan and UBSan, or the race_*.cpp files with -fsanitize=thread's hooks.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tests/emulator/scheduler.hpp"

namespace graft::emulator::checker {

// Device memory of exactly this size, aligned to 256 bytes, with every bit set.
void* allocate(size_t bytes);
void release(void* memory);

// Device memory may be touched only while the device works.
void set_device_working(bool working);

// Returns the shared memory for all of the launch's blocks.
void* begin_launch(const Launch& launch);
void begin_block();
void pass_block_barrier();
void pass_warp_barrier(int warp, uint32_t lanes);
void end_launch();

}  // namespace graft::emulator::checker
