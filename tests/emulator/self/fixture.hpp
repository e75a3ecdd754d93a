// What the emulator's own tests share: a stream, device arrays, and a way to watch a program die.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <string>
#include <vector>

#include "kernels/cuda/check.hpp"

namespace graft::test {

inline void must(cudaError_t error) { cuda::check(error, "testing the emulator"); }

struct Stream {
  Stream() { must(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking)); }
  Stream(const Stream&) = delete;
  ~Stream() { cudaStreamDestroy(handle); }
  operator cudaStream_t() const { return handle; }

  cudaStream_t handle = nullptr;
};

template <typename T>
struct DeviceArray {
  explicit DeviceArray(size_t size) : size(size) {
    must(cudaMalloc(reinterpret_cast<void**>(&data), size * sizeof(T)));
  }
  explicit DeviceArray(const std::vector<T>& values) : DeviceArray(values.size()) {
    must(cudaMemcpyAsync(data, values.data(), size * sizeof(T), cudaMemcpyHostToDevice, nullptr));
  }
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data); }

  std::vector<T> read() const {
    std::vector<T> values(size);
    must(cudaMemcpyAsync(values.data(), data, size * sizeof(T), cudaMemcpyDeviceToHost, nullptr));
    return values;
  }

  T* data = nullptr;
  size_t size;
};

// Runs `program` in a child process, which must abort and print `diagnosis`.
void check_aborts(const std::string& diagnosis, const std::function<void()>& program);

}  // namespace graft::test
