#include "tests/emulator/race_arena.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <cstring>
#include <map>

#include "tests/emulator/checker.hpp"
#include "tests/emulator/diagnosis.hpp"

namespace graft::emulator {

Arena arena;

namespace {

constexpr size_t kGapBytes = 16 * Arena::kPageBytes;  // before each allocation, for stray indices to land in
constexpr size_t kHugePageBytes = 2 << 20;

std::map<size_t, size_t> allocations;  // offset to size
struct sigaction other_handler;

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

void on_fault(int /*signal*/, siginfo_t* fault, void* context) {
  if (static_cast<size_t>(static_cast<char*>(fault->si_addr) - arena.start) < Arena::kBytes) {
    const auto instruction = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
    fail("a device pointer is dereferenced on the host, in " +
         locate(std::bit_cast<const void*>(instruction)));
  }
  sigaction(SIGSEGV, &other_handler, nullptr);  // the access now faults again
}

// doctest installs a handler of its own for each case.
void watch_faults() {
  struct sigaction ours{}, previous{};
  ours.sa_sigaction = on_fault;
  ours.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &ours, &previous);
  if (previous.sa_sigaction != on_fault) other_handler = previous;
}

}  // namespace

void* reserve_pages(size_t bytes) {
  void* pages =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) fail("cannot reserve address space for the race checker");
  return pages;
}

void* checker::allocate(size_t bytes) {
  if (arena.start == nullptr) {
    arena.start = static_cast<char*>(reserve_pages(Arena::kBytes));
    madvise(arena.start, Arena::kBytes, MADV_HUGEPAGE);  // fewer pages to protect
  }
  watch_faults();
  size_t offset = kGapBytes;
  for (const auto& [taken, size] : allocations) {
    if (offset + bytes + kGapBytes <= taken) break;
    offset = taken + round_up(size, Arena::kPageBytes) + kGapBytes;
  }
  if (offset + bytes > Arena::kBytes) fail("device memory is too fragmented");
  allocations[offset] = bytes;
  for (size_t done = 0; done < bytes; done += Arena::kPageBytes)
    arena.allocated_in_page[(offset + done) / Arena::kPageBytes] = std::min(bytes - done, Arena::kPageBytes);
  set_device_working(true);
  std::memset(arena.start + offset, 0xFF, bytes);
  set_device_working(false);
  return arena.start + offset;
}

void checker::release(void* memory) {
  const auto freed = allocations.extract(static_cast<char*>(memory) - arena.start);
  std::fill_n(&arena.allocated_in_page[freed.key() / Arena::kPageBytes],
              round_up(freed.mapped(), Arena::kPageBytes) / Arena::kPageBytes, 0);
}

void checker::set_device_working(bool working) {
  if (allocations.empty()) return;
  const auto& [offset, bytes] = *allocations.rbegin();
  if (mprotect(arena.start, round_up(offset + bytes, kHugePageBytes),
               working ? PROT_READ | PROT_WRITE : PROT_NONE) != 0)
    fail("cannot change the protection of device memory");
}

}  // namespace graft::emulator
