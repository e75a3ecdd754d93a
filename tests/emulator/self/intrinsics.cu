// The intrinsics against their definitions in the CUDA programming guide.
#include <doctest/doctest.h>

#include <cmath>

#include "kernels/cuda/launch.cuh"
#include "tests/emulator/self/fixture.hpp"

namespace graft::test {
namespace {

struct Seen {
  int broadcast, up, down, butterfly, among_evens;
  double wide;
  unsigned ballot;
  int any, all, count;
};

__global__ void __launch_bounds__(64) exchange(Seen* results) {
  const int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  Seen& seen = results[thread];
  seen.broadcast = __shfl_sync(~0U, thread, 11, 8);
  seen.up = __shfl_up_sync(~0U, thread, 3, 16);
  seen.down = __shfl_down_sync(~0U, thread, 3, 16);
  seen.butterfly = __shfl_xor_sync(~0U, thread, 8, 8);
  seen.among_evens = thread % 2 == 0 ? __shfl_xor_sync(0x55555555, thread, 2) : thread;
  seen.wide = __shfl_xor_sync(~0U, thread + 0.1, 1);
  seen.ballot = __ballot_sync(~0U, thread % 4 == 1 && thread < 40);
  seen.any = __any_sync(~0U, thread == 40);
  seen.all = __all_sync(~0U, thread != 40);
  seen.count = __syncthreads_count(thread % 3 == 0);
}

TEST_CASE("shuffles and votes follow CUDA's lane rules") {
  const DeviceArray<Seen> results(64);
  cuda::launch(nullptr, exchange, {1, dim3(4, 2, 8)}, results.data);
  int thread = 0;
  for (const Seen& seen : results.read()) {
    CAPTURE(thread);
    const bool first_warp = thread < 32;
    CHECK(seen.broadcast == thread / 8 * 8 + 3);
    CHECK(seen.up == (thread % 16 < 3 ? thread : thread - 3));
    CHECK(seen.down == (thread % 16 >= 13 ? thread : thread + 3));
    CHECK(seen.butterfly == (thread % 16 < 8 ? thread : thread - 8));  // only earlier groups can be read
    CHECK(seen.among_evens == (thread % 2 == 0 ? thread ^ 2 : thread));
    CHECK(seen.wide == (thread ^ 1) + 0.1);
    CHECK(seen.ballot == (first_warp ? 0x22222222 : 0x22));
    CHECK(seen.any == !first_warp);
    CHECK(seen.all == first_warp);
    CHECK(seen.count == 22);
    ++thread;
  }
}

// Lane 0's value reaches lane 2 by way of two partial barriers, though those lanes never meet.
__global__ void __launch_bounds__(3) relay(int* result) {
  int* shared = cuda::shared_memory<int>();
  if (threadIdx.x == 0) *shared = 7;
  if (threadIdx.x <= 1) __syncwarp(0b011);
  if (threadIdx.x >= 1) __syncwarp(0b110);
  if (threadIdx.x == 2) *result = *shared;
}

TEST_CASE("partial warp barriers order accesses transitively") {
  const DeviceArray<int> result(1);
  cuda::launch(nullptr, relay, {1, 3, sizeof(int)}, result.data);
  CHECK(result.read()[0] == 7);
}

// One instantiation is never launched, for the test of kernel_coverage.cmake.
template <int kFactor>
__global__ void __launch_bounds__(1) number_blocks(unsigned* numbers) {
  const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  numbers[block] = kFactor * block;
}
template __global__ void number_blocks<404>(unsigned*);

TEST_CASE("every block of a three-dimensional grid runs") {
  const DeviceArray<unsigned> numbers(24);
  cuda::launch(nullptr, number_blocks<2>, {dim3(2, 3, 4), 1}, numbers.data);
  unsigned block = 0;
  for (const unsigned number : numbers.read()) CHECK(number == 2 * block++);
}

#ifndef __SANITIZE_THREAD__
__global__ void __launch_bounds__(1) leak_shared(float* results) {
  float* shared = cuda::shared_memory<float>();
  results[blockIdx.x] = *shared;
  *shared = 1;
}

TEST_CASE("each block's shared memory starts as NaN") {
  const DeviceArray<float> results(std::vector{0.0F, 0.0F});
  cuda::launch(nullptr, leak_shared, {2, 1, sizeof(float)}, results.data);
  for (const float result : results.read()) CHECK(std::isnan(result));
}
#endif

}  // namespace
}  // namespace graft::test
