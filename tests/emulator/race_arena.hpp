// Device memory in the race build: one range of addresses, so that a hook finds an access's history by
// subtraction. Its pages are inaccessible while the device is idle, which stops any code of the host's,
// instrumented or not, that dereferences a device pointer.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "tests/emulator/device.hpp"

namespace graft::emulator {

// Zeroed memory that costs nothing until it is touched.
void* reserve_pages(size_t bytes);

struct Arena {
  static constexpr size_t kBytes = 2 * kDeviceBytes;
  static constexpr size_t kPageBytes = 4096;

  char* start = nullptr;
  std::array<uint16_t, kBytes / kPageBytes> allocated_in_page{};  // allocations start on a page

  // For an access that does not cross a page.
  bool is_allocated(size_t offset, size_t bytes) const {
    return offset % kPageBytes + bytes <= allocated_in_page[offset / kPageBytes];
  }
};

extern Arena arena;

}  // namespace graft::emulator
