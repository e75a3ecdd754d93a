// One kernel that is right, and each way of getting it wrong that the emulator must diagnose.
#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>

#include "kernels/cuda/launch.cuh"
#include "tests/emulator/self/fixture.hpp"

namespace graft::test {
namespace {

enum class Bug {
  none,
  no_barrier_after_fill,
  no_barrier_before_refill,
  no_warp_barrier,
  half_warp_barrier,
  global_overread,
  global_overwrite,
  shared_overrun,
  misaligned_load,
  plain_add_between_blocks,
  plain_add_between_warps,
  atomic_total_read_early,
  bytes_collide,
  shared_not_zeroed,
  barrier_after_exit,
  barrier_in_each_branch,
  barrier_in_half_a_warp,
  shuffle_after_exit,
  shuffle_outside_mask,
  host_pointer,
  device_pointer_on_host,
  freed_input,
};

constexpr int kThreads = 64, kWarps = kThreads / 32, kRows = 3, kWidth = 8 * kThreads;

struct Staging {
  int block_positives;
  float warp_sums[kWarps];
  float lanes[kThreads];
  float4 tile[kThreads];
};

struct RowSummary {
  const float* input;
  float* sums;
  uint8_t* lane_signs;  // [rows, kThreads]
  int* positives;       // of the lanes' sums, over all rows
};

// Stages the row a tile at a time; each thread takes what a thread of the other warp loaded.
__device__ float sum_tiles(const float* row, Staging& shared, Bug bug) {
  const int thread = threadIdx.x;
  float sum = 0;
  for (int first = 0; first < kWidth; first += 4 * kThreads) {
    const int slip = bug == Bug::misaligned_load ? 1 : bug == Bug::global_overread ? 4 : 0;
    float4* tile = shared.tile + (bug == Bug::shared_overrun ? 1 : 0);
    tile[thread] = *reinterpret_cast<const float4*>(row + first + 4 * thread + slip);
    if (bug != Bug::no_barrier_after_fill) __syncthreads();
    const float4 four = tile[kThreads - 1 - thread];
    sum += four.x + four.y + four.z + four.w;
    if (bug != Bug::no_barrier_before_refill) __syncthreads();
  }
  return sum;
}

// Folds the warp in half through shared memory, and finishes by shuffles. Lane 0 has the result.
__device__ float sum_warp(float value, Staging& shared, Bug bug) {
  const int thread = threadIdx.x, lane = thread % 32;
  shared.lanes[thread] = value;
  if (bug == Bug::half_warp_barrier) {
    __syncwarp(lane < 16 ? 0xFFFF : 0xFFFF0000);
  } else if (bug != Bug::no_warp_barrier) {
    __syncwarp();
  }
  value += shared.lanes[thread ^ 16];
  if (bug == Bug::shuffle_outside_mask && lane < 16) return __shfl_down_sync(0xFFFF, value, 8);
  if (bug == Bug::barrier_in_half_a_warp && lane >= 16) __syncthreads();
  for (int offset = 8; offset > 0; offset /= 2) value += __shfl_down_sync(~0U, value, offset);
  return value;
}

__global__ void __launch_bounds__(kThreads) summarise_rows(RowSummary op, Bug bug) {
  Staging& shared = *cuda::shared_memory<Staging>();
  const int thread = threadIdx.x, row = blockIdx.x;
  if (thread == 0 && bug != Bug::shared_not_zeroed) shared.block_positives = 0;
  const float sum = sum_tiles(op.input + row * kWidth, shared, bug);

  op.lane_signs[row * kThreads + (bug == Bug::bytes_collide ? thread / 2 : thread)] = sum > 0;
  const int positives = __popc(__ballot_sync(~0U, sum > 0));
  if (bug == Bug::shuffle_after_exit && thread % 32 >= 20) return;
  const float warp_sum = sum_warp(sum, shared, bug);
  if (thread % 32 == 0) {
    shared.warp_sums[thread / 32] = warp_sum;
    if (bug == Bug::plain_add_between_warps) {
      shared.block_positives += positives;
    } else {
      atomicAdd(&shared.block_positives, positives);
    }
  }
  if (bug == Bug::barrier_after_exit && thread >= 32) return;
  if (bug == Bug::barrier_in_each_branch && thread >= 32) {
    __syncthreads();
    return;
  }
  __syncthreads();

  if (thread != 0) return;
  op.sums[row + (bug == Bug::global_overwrite ? 1 : 0)] = shared.warp_sums[0] + shared.warp_sums[1];
  if (bug == Bug::plain_add_between_blocks) {
    *op.positives += shared.block_positives;
  } else {
    atomicAdd(op.positives, shared.block_positives);
  }
  if (bug == Bug::atomic_total_read_early && row == kRows - 1)
    op.sums[row] /= static_cast<float>(*op.positives);
}

void run(Bug bug) {
  // Small whole numbers, so that sums are exact in any order. Only the first row is negative.
  std::vector<float> values(size_t{kRows} * kWidth);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>(i % 7 + 1) * (i < kWidth ? -1.0F : 1.0F);
  const DeviceArray<float> input(values), sums(kRows);
  const DeviceArray<uint8_t> signs(size_t{kRows} * kThreads);
  const DeviceArray<int> positives(std::vector{0});
  if (bug == Bug::freed_input) must(cudaFree(input.data));

  const RowSummary op{bug == Bug::host_pointer ? values.data() : input.data, sums.data, signs.data,
                      positives.data};
  cuda::launch(nullptr, summarise_rows, {kRows, kThreads, sizeof(Staging)}, op, bug);

  const std::vector<float> results = sums.read();
  for (size_t row = 0; row < kRows; ++row) {
    const float result = bug == Bug::device_pointer_on_host ? sums.data[row] : results[row];
    CHECK(result == std::accumulate(values.data() + row * kWidth, values.data() + (row + 1) * kWidth, 0.0F));
  }
  CHECK(positives.read()[0] == (kRows - 1) * kThreads);
  CHECK(std::ranges::count(signs.read(), 1) == (kRows - 1) * kThreads);
}

void check_caught(Bug bug, const char* diagnosis) {
  INFO("bug ", static_cast<int>(bug));
  check_aborts(diagnosis, [bug] { run(bug); });
}

TEST_CASE("the kernel passes without a bug") { run(Bug::none); }

TEST_CASE("the scheduler catches threads that fail to meet") {
  check_caught(Bug::barrier_after_exit, "divergent barrier: 32 threads wait");
  check_caught(Bug::barrier_in_each_branch, "divergent barrier: this thread waits");
  check_caught(Bug::barrier_in_half_a_warp, "waits for lanes that wait in another call");
  check_caught(Bug::shuffle_after_exit, "waits for exited lane 20");
  check_caught(Bug::shuffle_outside_mask, "involves lane 16, which its mask 0x0000ffff leaves out");
}

TEST_CASE("a diagnosis names the kernel") { check_caught(Bug::barrier_after_exit, "summarise_rows"); }

#ifdef __SANITIZE_THREAD__

TEST_CASE("the hooks catch races") {
  check_caught(Bug::no_barrier_before_refill, "race between warps in shared memory");
  check_caught(Bug::no_warp_barrier, "uninitialised read of shared memory");
  check_caught(Bug::half_warp_barrier, "race within a warp in shared memory");
  check_caught(Bug::plain_add_between_warps, "race between warps in shared memory");
  check_caught(Bug::plain_add_between_blocks, "race between blocks in global memory");
  check_caught(Bug::atomic_total_read_early, "race between blocks in global memory");
  check_caught(Bug::bytes_collide, "race within a warp in global memory");
}

TEST_CASE("the hooks catch memory that is not there to use") {
  check_caught(Bug::no_barrier_after_fill, "uninitialised read of shared memory");
  check_caught(Bug::shared_not_zeroed, "uninitialised read of shared memory");
  check_caught(Bug::global_overread, "out of bounds in global memory");
  check_caught(Bug::global_overwrite, "out of bounds in global memory");
  check_caught(Bug::freed_input, "out of bounds in global memory");
  check_caught(Bug::shared_overrun, "out of bounds in shared memory");
  check_caught(Bug::host_pointer, "a host pointer is dereferenced in a kernel");
  check_caught(Bug::device_pointer_on_host, "a device pointer is dereferenced on the host");
}

#else

TEST_CASE("the sanitizers catch bad addresses") {
  check_caught(Bug::global_overread, "heap-buffer-overflow");
  check_caught(Bug::global_overwrite, "heap-buffer-overflow");
  check_caught(Bug::shared_overrun, "heap-buffer-overflow");
  check_caught(Bug::freed_input, "heap-use-after-free");
  check_caught(Bug::misaligned_load, "misaligned address");
}

#endif

}  // namespace
}  // namespace graft::test
