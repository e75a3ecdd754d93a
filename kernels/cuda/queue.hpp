// Where an operation runs: the stream, and the scratch memory that is still free.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <stdexcept>

namespace graft::cuda {

class DeferredSums;

// Replicas lie along the grid's z axis.
inline constexpr int kMaxReplicas = 65535;

constexpr int64_t ceil_div(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }

// What Queue::take<T>(count) uses up.
template <typename T>
constexpr size_t scratch_for(int64_t count) {
  constexpr int64_t kAlignment = 256;
  return ceil_div(count * static_cast<int64_t>(sizeof(T)), kAlignment) * kAlignment;
}

// Passed by value, so what an operation takes is hidden from those it calls, and free once it returns.
struct Queue {
  cudaStream_t stream = nullptr;
  std::byte* scratch = nullptr;
  size_t scratch_bytes = 0;
  int multiprocessors = 1;
  DeferredSums* deferred = nullptr;  // within Backend::defer_sums

  template <typename T>
  T* take(int64_t count) {
    const size_t bytes = scratch_for<T>(count);
    if (bytes > scratch_bytes)
      throw std::logic_error("an operation is larger than the workload given to Backend::reserve");
    T* taken = reinterpret_cast<T*>(scratch);
    scratch += bytes;
    scratch_bytes -= bytes;
    return taken;
  }
};

}  // namespace graft::cuda
