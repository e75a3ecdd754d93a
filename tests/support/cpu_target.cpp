// The CPU as the target. The environment chooses how it runs:
//   GRAFT_TEST_THREADS    the thread count; 2 by default
//   GRAFT_TEST_SIMD_RANK  0, the default, for this machine's best instruction set, 1 for the next, ...
#include <hwy/targets.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "kernels/cpu/cpu_backend.hpp"
#include "tests/support/skip.hpp"
#include "tests/support/target.hpp"

namespace graft::test {
namespace {

int from_environment(const char* name, int fallback) {
  const char* text = std::getenv(name);
  return text ? std::stoi(text) : fallback;
}

}  // namespace

std::unique_ptr<Backend> make_target_backend() {
  static const std::vector<int64_t> instruction_sets = hwy::SupportedAndGeneratedTargets();
  const size_t rank = from_environment("GRAFT_TEST_SIMD_RANK", 0);
  if (rank >= instruction_sets.size()) skip_program("this machine has no further instruction set");
  if (rank > 0) hwy::SetSupportedTargetsForTest(instruction_sets[rank]);
  return make_cpu_backend(from_environment("GRAFT_TEST_THREADS", 2));
}

}  // namespace graft::test
