// The race hooks keep only a few accesses per byte. On random programs they must still agree with a
// comparison of every pair of accesses.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <random>

#include "kernels/cuda/launch.cuh"
#include "tests/emulator/self/fixture.hpp"

namespace graft::test {
namespace {

enum class Action { read, write, warp_barrier, block_barrier };

// One thread makes an access; a barrier is for that thread's warp or block.
struct Step {
  Action action;
  unsigned block, thread;
  unsigned first, bytes;

  bool is_access() const { return action == Action::read || action == Action::write; }
  bool in_warp_of(const Step& other) const {
    return block == other.block && thread / 32 == other.thread / 32;
  }
};
using Program = std::array<Step, 10>;

template <typename T>
__device__ void perform(const Step& step, uint8_t* memory) {
  auto* address = reinterpret_cast<volatile T*>(memory + step.first);
  if (step.action == Action::write) {
    *address = 1;
  } else {
    [[maybe_unused]] const T value = *address;
  }
}

__global__ void __launch_bounds__(64) interpret(Program program, uint8_t* memory) {
  for (const Step& step : program) {
    if (step.block != blockIdx.x) continue;
    if (step.action == Action::block_barrier) __syncthreads();
    if (step.action == Action::warp_barrier && step.thread / 32 == threadIdx.x / 32) __syncwarp();
    if (!step.is_access() || step.thread != threadIdx.x) continue;
    if (step.bytes == 1) perform<uint8_t>(step, memory);
    if (step.bytes == 4) perform<uint32_t>(step, memory);
    if (step.bytes == 8) perform<uint64_t>(step, memory);
  }
}

bool races(const Step* earlier, const Step* later) {
  if (!earlier->is_access() || !later->is_access()) return false;
  if (earlier->action == Action::read && later->action == Action::read) return false;
  if (earlier->first + earlier->bytes <= later->first || later->first + later->bytes <= earlier->first)
    return false;
  if (earlier->block != later->block) return true;
  return earlier->thread != later->thread && std::none_of(earlier, later, [&](const Step& between) {
           if (between.action == Action::block_barrier) return between.block == later->block;
           return between.action == Action::warp_barrier && between.in_warp_of(*earlier) &&
                  between.in_warp_of(*later);
         });
}

int count_races(const Program& program) {
  int count = 0;
  for (size_t later = 0; later < program.size(); ++later)
    for (size_t earlier = 0; earlier < later; ++earlier) count += races(&program[earlier], &program[later]);
  return count;
}

Program draw_program(std::mt19937& random) {
  const auto pick = [&]<typename T>(std::initializer_list<T> values) {
    return values.begin()[random() % values.size()];
  };
  Program program;
  for (Step& step : program) {
    using enum Action;
    step.action = pick({read, read, read, read, write, warp_barrier, block_barrier});
    step.block = pick({0U, 0U, 0U, 0U, 0U, 1U});
    step.thread = pick({0U, 1U, 2U, 32U, 33U});
    step.bytes = pick({1U, 4U, 8U});
    step.first = random() % 8 / step.bytes * step.bytes;
  }
  return program;
}

TEST_CASE("the hooks find a race exactly where there is one") {
  const DeviceArray<uint8_t> memory(8);
  const auto run = [&](const Program& program) {
    cuda::launch(nullptr, interpret, {2, 64}, program, memory.data);
    must(cudaStreamSynchronize(nullptr));
  };
  // A program with a single racing pair is the easiest to miss. A false alarm ends this process.
  std::mt19937 random(1);
  for (int found = 0; found < 100;) {
    const Program program = draw_program(random);
    const int count = count_races(program);
    if (count == 0) run(program);
    if (count != 1) continue;
    CAPTURE(found);
    check_aborts("emulator: race", [&] { run(program); });
    ++found;
  }
}

}  // namespace
}  // namespace graft::test
