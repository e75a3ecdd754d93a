// The CUDA backend. A build without nvcc has these functions too, and they say so.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "kernels/backend.hpp"

namespace graft {

// The toolkit version and the architectures built for, or nothing in a CPU-only build.
std::optional<std::string> cuda_build();

// The newest CUDA that the driver supports, where a GPU can be used.
std::string cuda_driver();

// Why no GPU can be used, as a clause such as "no NVIDIA driver is installed"; nothing if one can.
std::optional<std::string> cuda_unavailable(int turn = 0);

// The calling thread's, as a turn; 0 where there is none.
int current_gpu();

// The visible GPUs are taken in turn, from 0. Throws std::runtime_error, with such a clause, where none can
// be used.
std::unique_ptr<Backend> make_cuda_backend(int turn = 0);

}  // namespace graft
