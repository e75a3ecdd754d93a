// Owners of the CUDA runtime's objects. A failure to release one is ignored: a destructor cannot throw,
// and a broken device fails the next call too.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>

#include "kernels/cuda/check.hpp"

namespace graft::cuda {

template <auto kRelease>
struct Releaser {
  template <typename Handle>
  void operator()(Handle handle) const {
    kRelease(handle);
  }
};

template <typename Handle, auto kRelease>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<kRelease>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;
using ExecutableGraph = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;
using PinnedBytes = Owned<std::byte*, cudaFreeHost>;
using DeviceBytes = Owned<std::byte*, cudaFree>;

inline Event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "creating an event");
  return Event(event);
}

inline DeviceBytes allocate_device(size_t bytes) {
  void* memory = nullptr;
  const cudaError_t error = cudaMalloc(&memory, std::max<size_t>(bytes, 1));
  if (error == cudaErrorMemoryAllocation) {
    cudaGetLastError();  // clears it
    throw std::bad_alloc();
  }
  check(error, "allocating memory on the GPU");
  return DeviceBytes(static_cast<std::byte*>(memory));
}

}  // namespace graft::cuda
