// The whole CUDA backend of a build without nvcc.
#include <stdexcept>

#include "kernels/cuda/cuda_backend.hpp"

namespace graft {

std::optional<std::string> cuda_build() { return std::nullopt; }

std::string cuda_driver() { return {}; }

std::optional<std::string> cuda_unavailable(int /*turn*/) { return "this build has no CUDA support"; }

std::unique_ptr<Backend> make_cuda_backend(int /*turn*/) { throw std::runtime_error(*cuda_unavailable()); }

}  // namespace graft
