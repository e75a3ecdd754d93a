// Stacks that take turns on one host thread, for x86-64.
#pragma once

#include <cstddef>

namespace graft::emulator {

inline constexpr size_t kFiberStackBytes = 256 << 10;

// A suspended stack, which holds its own registers.
using Fiber = void*;

// The first switch to the fiber calls `entry`, which must not return. The stack is never freed.
Fiber make_fiber(void (*entry)());

// Suspends the caller into `from`, and resumes `to`.
extern "C" void switch_fiber(Fiber* from, Fiber to);

}  // namespace graft::emulator
