// Stand-ins for the runtime's errors, device queries and launches. The card has sm_75's limits, and
// few multiprocessors, so that grids sized by them are small and their loops go round.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>
#include <utility>

#include "tests/emulator/device.hpp"
#include "tests/emulator/scheduler.hpp"

using namespace graft::emulator;

namespace {

constexpr int kMultiprocessors = 2;
constexpr uint3 kMaxBlock = {1024, 1024, 64};
constexpr uint3 kMaxGrid = {0x7FFFFFFF, 65535, 65535};
constexpr size_t kMaxArgumentBytes = 4096;

cudaError_t last_error = cudaSuccess;
std::map<cudaError_t, std::string> reasons;
std::map<const void*, size_t> shared_limits;

// For kernel_coverage.cmake: the address of each kernel that ran, as nm prints it.
class KernelLog {
 public:
  KernelLog() {
    if (const char* path = std::getenv("GRAFT_KERNEL_LOG")) file_.open(path);
  }
  void add(const void* kernel) {
    if (seen_.insert(kernel).second)
      file_ << fmt::format("{:016x}\n", reinterpret_cast<uintptr_t>(kernel)) << std::flush;
  }

 private:
  std::ofstream file_;
  std::set<const void*> seen_;
} kernel_log;

bool fits(dim3 shape, uint3 limit) {
  return shape.x >= 1 && shape.x <= limit.x && shape.y >= 1 && shape.y <= limit.y && shape.z >= 1 &&
         shape.z <= limit.z;
}

cudaError_t refuse_shape(const char* what, dim3 shape) {
  return refuse(
      cudaErrorInvalidConfiguration,
      fmt::format("a {} of {} x {} x {} is outside the card's limits", what, shape.x, shape.y, shape.z));
}

// Reads what simt.hpp makes of __launch_bounds__.
bool within_launch_bounds(const void* kernel, unsigned threads) {
  constexpr unsigned char kNoOp = 0x90;
  const auto* entry = static_cast<const unsigned char*>(kernel);
  return std::all_of(entry - threads, entry, [](unsigned char code) { return code == kNoOp; });
}

cudaError_t check_launch(const Launch& launch) {
  if (!fits(launch.grid, kMaxGrid)) return refuse_shape("grid", launch.grid);
  const unsigned threads = launch.block.x * launch.block.y * launch.block.z;
  if (!fits(launch.block, kMaxBlock) || threads > kMaxBlockThreads)
    return refuse_shape("block", launch.block);
  if (!within_launch_bounds(launch.kernel, threads))
    return refuse(cudaErrorInvalidValue,
                  fmt::format("the kernel has no __launch_bounds__ that allow {} threads", threads));
  const size_t limit = shared_limits.try_emplace(launch.kernel, kDefaultSharedBytes).first->second;
  if (launch.shared_bytes > limit)
    return refuse(
        cudaErrorInvalidValue,
        fmt::format("{} bytes of shared memory, where the kernel's limit is {}", launch.shared_bytes, limit));
  if (launch.body.bytes > kMaxArgumentBytes)
    return refuse(cudaErrorInvalidValue, "over 4 KB of kernel arguments");
  return cudaSuccess;
}

cudaError_t check_device(int device) {
  return device == 0 ? cudaSuccess : refuse(cudaErrorInvalidDevice, "invalid device ordinal");
}

}  // namespace

namespace graft::emulator {

cudaError_t refuse(cudaError_t error, const std::string& reason) {
  reasons[error] = reason;
  return last_error = error;
}

void launch(cudaStream_t stream, const void* kernel, dim3 grid, dim3 block, size_t shared_bytes,
            const ThreadBody& thread_body) {
  const Launch launch{kernel, grid, block, shared_bytes, thread_body};
  if (check_launch(launch) != cudaSuccess) return;
  submit(stream, [launch] {
    run_grid(launch);
    kernel_log.add(launch.kernel);
  });
}

}  // namespace graft::emulator

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
const char* cudaGetErrorString(cudaError_t error) { return reasons[error].c_str(); }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) { return check_device(*device = 0); }
cudaError_t cudaSetDevice(int device) { return check_device(device); }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {};
  std::snprintf(properties->name, sizeof properties->name, "Emulated GPU");
  properties->major = 7;
  properties->minor = 5;
  properties->totalGlobalMem = kDeviceBytes;
  properties->multiProcessorCount = kMultiprocessors;
  properties->l2CacheSize = 1 << 14;
  properties->warpSize = kWarpSize;
  properties->maxThreadsPerBlock = properties->maxThreadsPerMultiProcessor = kMaxBlockThreads;
  properties->sharedMemPerBlock = kDefaultSharedBytes;
  properties->sharedMemPerBlockOptin = properties->sharedMemPerMultiprocessor = kMaxSharedBytes;
  return check_device(device);
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize)
    return refuse(cudaErrorNotSupported, "the emulator does not know this function attribute");
  if (static_cast<size_t>(value) > kMaxSharedBytes)
    return refuse(cudaErrorInvalidValue, "a block has at most 64 KB of shared memory");
  shared_limits[kernel] = value;
  return cudaSuccess;
}
