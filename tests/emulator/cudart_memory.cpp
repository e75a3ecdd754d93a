// Stand-ins for the runtime's allocations, copies and fills. New device memory has every bit set:
// NaN as a float or a double and -1 as an index.
#include <cstring>
#include <map>

#include "tests/emulator/checker.hpp"
#include "tests/emulator/counters.hpp"
#include "tests/emulator/device.hpp"
#include "tests/emulator/diagnosis.hpp"

using namespace graft::emulator;

namespace {

using Allocations = std::map<const void*, size_t, std::greater<>>;
Allocations on_device, pinned;

bool holds(const Allocations& allocations, const void* first, size_t bytes) {
  const auto below = allocations.lower_bound(first);
  if (below == allocations.end()) return false;
  const size_t offset = static_cast<const char*>(first) - static_cast<const char*>(below->first);
  return offset <= below->second && bytes <= below->second - offset;
}

size_t free_bytes() {
  size_t left = kDeviceBytes;
  for (const auto& [memory, bytes] : on_device) left -= bytes;
  return left;
}

// A recorded copy or fill may run after its memory was freed.
void check_still_allocated(const void* first, size_t bytes) {
  if (!holds(on_device, first, bytes) && !holds(pinned, first, bytes))
    fail("a copy or fill uses freed memory");
}

}  // namespace

bool graft::emulator::is_device_memory(const void* first, size_t bytes) {
  return holds(on_device, first, bytes);
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = free_bytes();
  *total = kDeviceBytes;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  *memory = nullptr;
  if (const cudaError_t error = forbid_in_capture(__func__)) return error;
  if (bytes > free_bytes()) return refuse(cudaErrorMemoryAllocation, "out of memory");
  if (bytes == 0) return cudaSuccess;
  ++counters.allocations;
  *memory = checker::allocate(bytes);
  on_device[*memory] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  if (memory == nullptr) return cudaSuccess;
  if (const cudaError_t error = wait_for_device(__func__)) return error;
  if (on_device.erase(memory) == 0)
    return refuse(cudaErrorInvalidValue, "cudaFree of what cudaMalloc did not give");
  checker::release(memory);
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** memory, size_t bytes) {
  *memory = nullptr;
  if (const cudaError_t error = forbid_in_capture(__func__)) return error;
  if (bytes == 0) return cudaSuccess;
  ++counters.allocations;
  *memory = operator new(bytes);
  pinned[*memory] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
  if (memory == nullptr) return cudaSuccess;
  if (const cudaError_t error = wait_for_device(__func__)) return error;
  if (pinned.erase(memory) == 0)
    return refuse(cudaErrorInvalidValue, "cudaFreeHost of memory that is not pinned");
  operator delete(memory);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t stream) {
  if (bytes == 0) return cudaSuccess;
  if (!is_device_memory(memory, bytes)) return refuse(cudaErrorInvalidValue, "a fill outside device memory");
  return submit(stream, [=] {
    check_still_allocated(memory, bytes);
    std::memset(memory, value, bytes);
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (bytes == 0) return cudaSuccess;
  const bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  const bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  if (is_device_memory(to, bytes) != to_device || is_device_memory(from, bytes) != from_device)
    return refuse(cudaErrorInvalidValue, "a copy overruns device memory, or its direction is wrong");

  const bool pageable =
      (!to_device && !holds(pinned, to, bytes)) || (!from_device && !holds(pinned, from, bytes));
  if (!pageable) {
    return submit(stream, [=] {
      check_still_allocated(to, bytes);
      check_still_allocated(from, bytes);
      std::memcpy(to, from, bytes);
    });
  }
  // CUDA may make the host wait for a copy of pageable memory, so here it always does.
  constexpr const char* kCall = "a copy of pageable memory";
  if (const cudaError_t error = forbid_in_capture(kCall)) return error;
  submit(stream, [=] { std::memcpy(to, from, bytes); });
  return wait_for_device(kCall);
}
