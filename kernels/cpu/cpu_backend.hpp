// The CPU backend: Highway with run-time dispatch, and OpenMP.
#pragma once

#include <memory>

#include "kernels/backend.hpp"

namespace graft {

// OpenMP's: the cores that this process may use, unless OMP_NUM_THREADS is set.
int default_threads();

// With 0 threads, the default.
std::unique_ptr<Backend> make_cpu_backend(int threads = 0);

}  // namespace graft
