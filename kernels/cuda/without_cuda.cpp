// The whole CUDA backend of a build without nvcc.
#include <stdexcept>

#include "kernels/cuda/cuda_backend.hpp"
#include "kernels/lone_operations.hpp"

namespace graft {

std::optional<std::string> cuda_build() { return std::nullopt; }

std::string cuda_driver() { return {}; }

std::optional<std::string> cuda_unavailable(int /*turn*/) { return "this build has no CUDA support"; }

int current_gpu() { return 0; }

std::unique_ptr<Backend> make_cuda_backend(int /*turn*/) { throw std::runtime_error(*cuda_unavailable()); }

size_t cuda_workspace(const LoneOperation& /*operation*/) { throw std::runtime_error(*cuda_unavailable()); }

void run_on_cuda(const LoneOperation& /*operation*/, CUstream_st* /*stream*/, std::byte* /*workspace*/) {
  throw std::runtime_error(*cuda_unavailable());
}

}  // namespace graft
