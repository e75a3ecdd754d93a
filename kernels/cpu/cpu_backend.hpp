// The CPU backend: Highway with run-time dispatch, and OpenMP.
#pragma once

#include <memory>

#include "kernels/backend.hpp"

namespace graft {

// With 0 threads, OpenMP's default.
std::unique_ptr<Backend> make_cpu_backend(int threads = 0);

}  // namespace graft
