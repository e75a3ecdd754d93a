// What this build has, and whether this machine can run it.
#include <cuda_runtime_api.h>

#include <stdexcept>

#include "kernels/cuda/cublas_library.hpp"
#include "kernels/cuda/cuda_backend.hpp"

#ifdef GRAFT_EMULATED
#define GRAFT_CUDA_ARCHITECTURES "the emulator"
#endif

namespace graft {
namespace {

constexpr int kOldestCapability = 75;

std::string cuda_version(int number) {
  return "CUDA " + std::to_string(number / 1000) + "." + std::to_string(number % 1000 / 10);
}

// 0 without a driver.
int driver_version() {
  int supported = 0;
  return cudaDriverGetVersion(&supported) == cudaSuccess ? supported : 0;
}

std::string driver_problem() {
  if (driver_version() == 0) return "no NVIDIA driver is installed";
  return "the NVIDIA driver supports " + cuda_driver() + ", and this build needs " +
         cuda_version(CUDART_VERSION);
}

}  // namespace

std::optional<std::string> cuda_build() {
  return cuda_version(CUDART_VERSION) + " for " GRAFT_CUDA_ARCHITECTURES;
}

std::string cuda_driver() { return cuda_version(driver_version()); }

int current_gpu() {
  int device = 0;
  return cudaGetDevice(&device) == cudaSuccess ? device : 0;
}

std::optional<std::string> cuda_unavailable(int turn) {
  int devices = 0;
  cudaError_t error = cudaGetDeviceCount(&devices);
  if (error == cudaErrorInsufficientDriver) return driver_problem();
  if (error == cudaErrorNoDevice || (error == cudaSuccess && devices == 0)) return "no NVIDIA GPU is visible";
  cudaDeviceProp device{};
  if (error == cudaSuccess) error = cudaGetDeviceProperties(&device, turn % devices);
  if (error != cudaSuccess) return std::string("CUDA cannot start (") + cudaGetErrorString(error) + ")";

  const int capability = device.major * 10 + device.minor;
  if (capability < kOldestCapability)
    return std::string("the ") + device.name + " is sm_" + std::to_string(capability) + ", older than sm_" +
           std::to_string(kOldestCapability);
  try {
    cuda::load_cublas();
  } catch (const std::runtime_error& failure) {
    return failure.what();
  }
  return std::nullopt;
}

}  // namespace graft
