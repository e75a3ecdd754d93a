#include "tests/support/target.hpp"

#include "kernels/cuda/cuda_backend.hpp"

std::unique_ptr<graft::Backend> graft::test::make_target_backend() { return make_cuda_backend(); }
