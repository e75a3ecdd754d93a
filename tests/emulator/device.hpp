// The state behind the CUDA stand-ins, for one host thread. All streams share one queue, and queued
// work runs as late as CUDA allows: when the host waits for it. So a host that reads a result or
// reuses a pinned buffer too early sees what it could see on a real card.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace graft::emulator {

using Work = std::function<void()>;

inline constexpr size_t kDeviceBytes = size_t{2} << 30;
inline constexpr size_t kDefaultSharedBytes = 48 << 10;  // more needs cudaFuncSetAttribute

// Returns `error` and keeps it for cudaGetLastError(), and `reason` for cudaGetErrorString().
cudaError_t refuse(cudaError_t error, const std::string& reason);

// Queues work, or records it where the stream is capturing.
cudaError_t submit(cudaStream_t stream, Work work);

// For calls that capture forbids: if one is in progress, spoils it and returns the error.
cudaError_t forbid_in_capture(const char* call);

// Runs all queued work, as a wait of the host's, which capture forbids.
cudaError_t wait_for_device(const char* call);

// Whether the range lies within one live allocation.
bool is_device_memory(const void* first, size_t bytes);

}  // namespace graft::emulator
