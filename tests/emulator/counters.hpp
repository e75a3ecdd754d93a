// What the program has asked of the emulated device so far.
#pragma once

#include <cstdint>

namespace graft::emulator {

struct Counters {
  int64_t launches = 0;  // kernels, products, copies and fills, each submitted on its own
  int64_t graph_launches = 0;
  int64_t graph_nodes = 0;  // the launches within those graphs
  int64_t allocations = 0;  // of device memory, pinned memory and executable graphs
  int64_t host_waits = 0;   // calls that return only once the device has nothing left to do
  int64_t event_waits = 0;  // waits for an event with more work queued behind it
  int64_t ranges_opened = 0, ranges_closed = 0;  // NVTX's
};

inline Counters counters;

}  // namespace graft::emulator
