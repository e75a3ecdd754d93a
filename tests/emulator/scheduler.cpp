// A lane that must wait hands over straight to the next lane that can run. The host regains control
// only when no lane of the warp can: then all have exited or reached a barrier, or there is a bug.
#include "tests/emulator/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "tests/emulator/checker.hpp"
#include "tests/emulator/diagnosis.hpp"
#include "tests/emulator/fiber.hpp"

// Kernels see these as constants, which they are to any one thread.
extern "C" {
uint3 threadIdx, blockIdx, blockDim, gridDim;
}

namespace graft::emulator {

int running_thread = 0;

namespace {

struct Thread {
  Fiber fiber = nullptr;  // kept from launch to launch
  uint3 index{};
  Site site;  // where it waits
  WarpCall call{};
  uint32_t mask = 0;
  int source_lane = 0;
  uint64_t offered = 0;
  uint64_t received = 0;
};

// The warp that is running, as a bit per lane.
struct Warp {
  int first_thread = 0;
  uint32_t ready = 0;
  uint32_t meeting = 0;  // in a warp-level call
  uint32_t at_barrier = 0;
};

std::array<Thread, kMaxBlockThreads> threads;
Warp warp;
Fiber host = nullptr;
const Launch* running = nullptr;
void* shared = nullptr;
Site last_barrier;
int votes_cast = 0, votes_counted = 0;

uint32_t running_lane_bit() { return 1U << (running_thread - warp.first_thread); }
int first_thread_of(uint32_t lanes) { return warp.first_thread + std::countr_zero(lanes); }
std::string describe(Site site) { return fmt::format("{}:{}", site.file_name(), site.line()); }

Fiber select_ready_lane() {
  running_thread = first_thread_of(warp.ready);
  warp.ready &= warp.ready - 1;
  threadIdx = threads[running_thread].index;
  return threads[running_thread].fiber;
}

void suspend() {
  Fiber* self = &threads[running_thread].fiber;
  switch_fiber(self, warp.ready != 0 ? select_ready_lane() : host);
}

[[noreturn]] void serve_blocks() {
  for (;;) {
    running->body.run(running->body.arguments.get());
    suspend();
  }
}

// Hands out the results if every lane that `last` names waits in the same call.
bool complete_meeting(const Thread& last) {
  Thread* lanes = &threads[warp.first_thread];
  uint32_t ballot = 0;
  for (uint32_t rest = last.mask; rest != 0; rest &= rest - 1) {
    const int lane = std::countr_zero(rest);
    if (lanes[lane].mask != last.mask || lanes[lane].call != last.call) return false;
    ballot |= static_cast<uint32_t>(lanes[lane].offered) << lane;
  }
  for (uint32_t rest = last.mask; rest != 0; rest &= rest - 1) {
    Thread& thread = lanes[std::countr_zero(rest)];
    thread.received = last.call == WarpCall::shuffle ? lanes[thread.source_lane].offered : ballot;
  }
  if (last.call == WarpCall::sync) checker::pass_warp_barrier(warp.first_thread / kWarpSize, last.mask);
  warp.meeting &= ~last.mask;
  warp.ready |= last.mask & ~running_lane_bit();
  return true;
}

[[noreturn]] void fail_stuck_warp() {
  running_thread = first_thread_of(warp.meeting);
  const Thread& thread = threads[running_thread];
  const uint32_t exited = thread.mask & ~(warp.meeting | warp.at_barrier);
  fail_in_kernel(fmt::format("the warp-level call at {} with mask {:#010x} waits for {}",
                             describe(thread.site), thread.mask,
                             exited != 0 ? fmt::format("exited lane {}", std::countr_zero(exited))
                                         : "lanes that wait in another call"));
}

[[noreturn, gnu::cold]] void fail_mask(uint32_t mask, uint32_t needed, Site site) {
  fail_in_kernel(fmt::format("the warp-level call at {} involves lane {}, which its mask {:#010x} leaves out",
                             describe(site), std::countr_zero(needed & ~mask), mask));
}

// Runs each warp until it stops, and returns how many threads then wait at a barrier.
int run_to_barrier(int size) {
  int waiting = 0;
  for (int first = 0; first < size; first += kWarpSize) {
    warp = {.first_thread = first, .ready = ~0U >> std::max(0, first + kWarpSize - size)};
    switch_fiber(&host, select_ready_lane());
    if (warp.meeting != 0) fail_stuck_warp();
    waiting += std::popcount(warp.at_barrier);
  }
  return waiting;
}

void check_one_barrier(int size) {
  const Site first = threads[0].site;
  for (running_thread = 1; running_thread < size; ++running_thread) {
    const Site site = threads[running_thread].site;
    if (site.line() != first.line() || site.file_name() != first.file_name())
      fail_in_kernel(fmt::format("divergent barrier: this thread waits at {}, and thread 0 at {}",
                                 describe(site), describe(first)));
  }
}

void run_block(int size) {
  checker::begin_block();
  std::memset(shared, 0xFF, running->shared_bytes);
  while (const int waiting = run_to_barrier(size)) {
    if (waiting != size)
      fail_in_kernel(fmt::format("divergent barrier: {} threads wait at {}, and {} have exited", waiting,
                                 describe(last_barrier), size - waiting));
    check_one_barrier(size);
    votes_counted = std::exchange(votes_cast, 0);
    checker::pass_block_barrier();
  }
}

}  // namespace

void run_grid(const Launch& launch) {
  running = &launch;
  gridDim = launch.grid;
  blockDim = launch.block;
  const unsigned size = blockDim.x * blockDim.y * blockDim.z;
  for (unsigned i = 0; i < size; ++i) {
    if (threads[i].fiber == nullptr) threads[i].fiber = make_fiber(serve_blocks);
    threads[i].index = {i % blockDim.x, i / blockDim.x % blockDim.y, i / blockDim.x / blockDim.y};
  }
  shared = checker::begin_launch(launch);
  for (blockIdx.z = 0; blockIdx.z < gridDim.z; ++blockIdx.z)
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y)
      for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) run_block(static_cast<int>(size));
  checker::end_launch();
}

void* shared_memory() { return shared; }

int meet_in_block(bool vote, Site site) {
  threads[running_thread].site = last_barrier = site;
  votes_cast += static_cast<int>(vote);
  warp.at_barrier |= running_lane_bit();
  suspend();
  return votes_counted;
}

uint64_t meet_in_warp(WarpCall call, uint32_t mask, uint64_t value, int source_lane, Site site) {
  const uint32_t needed = running_lane_bit() | (call == WarpCall::shuffle ? 1U << source_lane : 0);
  if ((needed & ~mask) != 0) fail_mask(mask, needed, site);
  Thread& thread = threads[running_thread];
  thread.site = site;
  thread.call = call;
  thread.mask = mask;
  thread.source_lane = source_lane;
  thread.offered = value;
  warp.meeting |= running_lane_bit();
  if ((warp.meeting & mask) != mask || !complete_meeting(thread)) suspend();
  return thread.received;
}

void fail_in_kernel(const std::string& problem) {
  fail(fmt::format("{}\nin thread {} of block ({}, {}, {}) of {}", problem, running_thread, blockIdx.x,
                   blockIdx.y, blockIdx.z, locate(running->kernel)));
}

}  // namespace graft::emulator
