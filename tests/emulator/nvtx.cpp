// Stand-ins for NVTX's ranges, which only count.
#include <nvtx3/nvToolsExt.h>

#include "tests/emulator/counters.hpp"

using graft::emulator::counters;

int nvtxRangePushA(const char* /*name*/) { return static_cast<int>(counters.ranges_opened++); }
int nvtxRangePop() { return static_cast<int>(counters.ranges_closed++); }
