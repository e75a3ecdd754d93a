// The only way to start a kernel and to reach shared memory. With GRAFT_EMULATED both go to the
// tests' SIMT emulator, so the same sources run where there is no GPU.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <tuple>
#include <utility>

#include "kernels/cuda/check.hpp"

#ifdef GRAFT_EMULATED
#include "tests/emulator/simt.hpp"
#endif

namespace graft::cuda {

struct LaunchShape {
  dim3 grid, block;
  size_t shared_bytes = 0;
};

// An empty grid is no work, though CUDA would refuse it.
template <typename... P, typename... A>
void launch(cudaStream_t stream, void (*kernel)(P...), LaunchShape shape, A&&... args) {
  if (shape.grid.x == 0 || shape.grid.y == 0 || shape.grid.z == 0) return;
#ifdef GRAFT_EMULATED
  emulator::launch(
      stream, reinterpret_cast<const void*>(kernel), shape.grid, shape.block, shape.shared_bytes,
      [kernel, arguments = std::tuple<P...>(std::forward<A>(args)...)] { std::apply(kernel, arguments); });
#else
  // clang-format off
  kernel<<<shape.grid, shape.block, shape.shared_bytes, stream>>>(std::forward<A>(args)...);
  // clang-format on
#endif
  check(cudaGetLastError(), "launching a kernel");
}

// The block's dynamic shared memory, aligned to 16 bytes. Nothing else may declare __shared__.
template <typename T>
__device__ T* shared_memory() {
#ifdef GRAFT_EMULATED
  return static_cast<T*>(emulator::shared_memory());
#else
  extern __shared__ float4 shared_storage[];
  return reinterpret_cast<T*>(shared_storage);
#endif
}

}  // namespace graft::cuda
