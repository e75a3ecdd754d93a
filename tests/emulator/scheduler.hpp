// Runs a kernel's threads as fibers: block after block, and each warp up to its next block barrier
// before the next warp starts. Threads that fail to meet as CUDA requires end the program.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <source_location>
#include <string>

namespace graft::emulator {

inline constexpr int kWarpSize = 32;
inline constexpr int kMaxBlockThreads = 1024;
inline constexpr size_t kMaxSharedBytes = 64 << 10;

// A copy of a callable that calls the kernel with its arguments. Unlike std::function it says where
// the copy lies, since that is the only host memory which a kernel may read.
struct ThreadBody {
  template <typename Callable>
  ThreadBody(const Callable& callable)
      : arguments(std::make_shared<Callable>(callable)),
        bytes(sizeof callable),
        run([](const void* copy) { (*static_cast<const Callable*>(copy))(); }) {}

  std::shared_ptr<const void> arguments;
  size_t bytes;
  void (*run)(const void* arguments);
};

struct Launch {
  const void* kernel;
  dim3 grid;
  dim3 block;
  size_t shared_bytes;
  ThreadBody body;
};

// What <<<grid, block, shared_bytes, stream>>> does: a refusal is left for cudaGetLastError().
void launch(cudaStream_t stream, const void* kernel, dim3 grid, dim3 block, size_t shared_bytes,
            const ThreadBody& thread_body);

// Runs every thread to its end.
void run_grid(const Launch& launch);

// The rest is for code inside a kernel.

using Site = std::source_location;
enum class WarpCall { sync, shuffle, ballot, product };

// Numbered across the block, with x varying fastest.
extern int running_thread;

void* shared_memory();

// Waits for the whole block, and returns how many threads voted.
int meet_in_block(bool vote, Site site);

// Waits for the lanes in `mask`. Returns the value of `source_lane`, or for a ballot a bit per lane.
uint64_t meet_in_warp(WarpCall call, uint32_t mask, uint64_t value, int source_lane, Site site);

// The accesses between these two are one atomic operation.
void begin_atomic();
void end_atomic();

// Ends the program with `problem`, and with the kernel, block and thread that are running.
[[noreturn]] void fail_in_kernel(const std::string& problem);

}  // namespace graft::emulator
