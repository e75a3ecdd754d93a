// A real GPU as the target.
#include "kernels/cuda/cuda_backend.hpp"
#include "tests/support/skip.hpp"
#include "tests/support/target.hpp"

namespace graft::test {

std::unique_ptr<Backend> make_target_backend() {
  if (const auto reason = cuda_unavailable()) skip_program(*reason);
  return make_cuda_backend();
}

}  // namespace graft::test
