// Turns the CUDA runtime's error codes into exceptions.
#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

namespace graft::cuda {

inline void check(cudaError_t error, const char* action) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // clears it, or the next launch would be blamed for it
  throw std::runtime_error(std::string("CUDA failed while ") + action + ": " + cudaGetErrorString(error));
}

}  // namespace graft::cuda
