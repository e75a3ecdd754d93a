// Receives every load and store of code compiled with -fsanitize=thread, in place of libtsan. Within a
// kernel it checks that the memory is the kernel's to use, and that no concurrent access conflicts.
#include <fmt/core.h>

#include <algorithm>

#include "tests/emulator/checker.hpp"
#include "tests/emulator/diagnosis.hpp"
#include "tests/emulator/fiber.hpp"
#include "tests/emulator/race_arena.hpp"
#include "tests/emulator/race_history.hpp"

// From the linker. Between them lie the program's code and constants.
extern "C" char __executable_start, __data_start;

namespace graft::emulator {
namespace {

constexpr size_t kWordBytes = 4;

// A word has one history until part of it is accessed, and then one per byte for the rest of the launch.
struct Word {
  History history;
  uint32_t split_time;
};

struct Space {
  Space(const char* name, size_t size, const uint32_t* horizon)
      : name(name),
        words(static_cast<Word*>(reserve_pages(size / kWordBytes * sizeof(Word)))),
        bytes(static_cast<History*>(reserve_pages(size * sizeof(History)))),
        horizon(horizon) {}

  const char* name;
  Word* words;
  History* bytes;
  const uint32_t* horizon;
};

Timeline timeline;
const Space global_space("global", Arena::kBytes, &timeline.launch_start);
const Space shared_space("shared", kMaxSharedBytes, &timeline.block_start);

// Shared memory is the middle third, so that a stray index is known for what it is.
alignas(256) char shared_window[3 * kMaxSharedBytes];
const Launch* running = nullptr;
bool in_atomic = false;

std::string where(uintptr_t instruction) { return locate(std::bit_cast<const void*>(instruction - 1)); }

[[noreturn, gnu::cold]] void fail_access(const char* problem, const Access& access) {
  fail_in_kernel(fmt::format("{}, in {}", problem, where(access.instruction)));
}

[[noreturn, gnu::cold]] void fail_race(const Space& space, const Access& earlier, const char* earlier_kind,
                                       const Access& access, const char* kind) {
  const char* scope = earlier.time < timeline.block_start                       ? "between blocks"
                      : earlier.thread / kWarpSize != access.thread / kWarpSize ? "between warps"
                                                                                : "within a warp";
  fail_in_kernel(fmt::format("race {} in {} memory\nthread {} {} in {}thread {} {} in {}", scope, space.name,
                             earlier.thread, earlier_kind, where(earlier.instruction), access.thread, kind,
                             where(access.instruction)));
}

template <bool kWrite>
[[gnu::always_inline]] inline void record(const Space& space, History& history, const Access& access) {
  const uint32_t horizon = *space.horizon;
  const auto concurrent = [&](const Access& earlier) {
    return timeline.concurrent(earlier, access.thread, horizon);
  };
  if (!kWrite && &space == &shared_space && history.write.time < horizon)
    fail_access("uninitialised read of shared memory", access);

  const bool after_concurrent_write = concurrent(history.write);
  if (after_concurrent_write && !(access.atomic && history.write.atomic))
    fail_race(space, history.write, "wrote", access, kWrite ? "writes" : "reads");
  if constexpr (kWrite) {
    for (const Access& read : history.reads)
      if (concurrent(read)) fail_race(space, read, "read", access, "writes");
    if (!after_concurrent_write) history.write = access;
  } else if (!access.atomic) {
    if (!concurrent(history.reads[0])) {
      history.reads[0] = access;
    } else if (!concurrent(history.reads[1])) {
      history.reads[1] = access;
    }
  }
}

// For bytes within one word.
template <bool kWrite>
[[gnu::always_inline]] inline void record(const Space& space, size_t offset, size_t bytes,
                                          const Access& access) {
  Word& word = space.words[offset / kWordBytes];
  if (word.split_time < *space.horizon) {
    if (bytes == kWordBytes) return record<kWrite>(space, word.history, access);
    std::fill_n(&space.bytes[offset - offset % kWordBytes], kWordBytes, word.history);
    word.split_time = timeline.now;
  }
  for (size_t i = 0; i < bytes; ++i) record<kWrite>(space, space.bytes[offset + i], access);
}

size_t distance(const void* from, const void* to) {
  return reinterpret_cast<uintptr_t>(to) - reinterpret_cast<uintptr_t>(from);
}

template <bool kWrite>
[[gnu::always_inline]] inline void check_word(const void* address, size_t bytes, const void* instruction) {
  const Access access{timeline.now, static_cast<uint32_t>(reinterpret_cast<uintptr_t>(instruction)),
                      static_cast<uint16_t>(running_thread), in_atomic};
  if (const size_t offset = distance(arena.start, address);
      offset < Arena::kBytes && arena.start != nullptr) {
    if (!arena.is_allocated(offset, bytes)) fail_access("out of bounds in global memory", access);
    record<kWrite>(global_space, offset, bytes, access);
  } else if (distance(shared_window, address) < sizeof shared_window) {
    const size_t offset = distance(shared_window + kMaxSharedBytes, address);
    if (offset >= running->shared_bytes || offset + bytes > running->shared_bytes)
      fail_access("out of bounds in shared memory", access);
    record<kWrite>(shared_space, offset, bytes, access);
  } else if (kWrite ||
             (distance(running->body.arguments.get(), address) >= running->body.bytes &&
              distance(&__executable_start, address) >= distance(&__executable_start, &__data_start))) {
    fail_access("a host pointer is dereferenced in a kernel", access);
  }
}

template <bool kWrite>
[[gnu::noinline]] void check_range(const void* address, size_t bytes, const void* instruction) {
  for (const char *next = static_cast<const char*>(address), *end = next + bytes; next < end;) {
    const size_t part = std::min<size_t>(end - next, kWordBytes - distance(nullptr, next) % kWordBytes);
    check_word<kWrite>(next, part, instruction);
    next += part;
  }
}

template <bool kWrite>
[[gnu::always_inline]] inline void check(const void* address, size_t bytes) {
  if (running == nullptr || distance(__builtin_frame_address(0), address) < kFiberStackBytes) return;
  if (bytes == kWordBytes && distance(nullptr, address) % kWordBytes == 0) {
    check_word<kWrite>(address, kWordBytes, __builtin_return_address(0));
  } else {
    check_range<kWrite>(address, bytes, __builtin_return_address(0));
  }
}

}  // namespace

void* checker::begin_launch(const Launch& launch) {
  running = &launch;
  timeline.launch_start = ++timeline.now;
  return shared_window + kMaxSharedBytes;
}

void checker::begin_block() { timeline.block_start = timeline.last_block_barrier = ++timeline.now; }
void checker::pass_block_barrier() { timeline.last_block_barrier = ++timeline.now; }
void checker::pass_warp_barrier(int warp, uint32_t lanes) { timeline.pass_warp_barrier(warp, lanes); }
void checker::end_launch() { running = nullptr; }

void begin_atomic() { in_atomic = true; }
void end_atomic() { in_atomic = false; }

extern "C" {
void __tsan_read1(void* address) { check<false>(address, 1); }
void __tsan_read2(void* address) { check<false>(address, 2); }
void __tsan_read4(void* address) { check<false>(address, 4); }
void __tsan_read8(void* address) { check<false>(address, 8); }
void __tsan_read16(void* address) { check<false>(address, 16); }
void __tsan_read_range(void* address, size_t bytes) { check<false>(address, bytes); }
void __tsan_write1(void* address) { check<true>(address, 1); }
void __tsan_write2(void* address) { check<true>(address, 2); }
void __tsan_write4(void* address) { check<true>(address, 4); }
void __tsan_write8(void* address) { check<true>(address, 8); }
void __tsan_write16(void* address) { check<true>(address, 16); }
void __tsan_write_range(void* address, size_t bytes) { check<true>(address, bytes); }

// The host code beside the kernels needs these, for virtual tables, local statics and shared_ptr.
void __tsan_init() {}
void __tsan_vptr_update(void** /*table*/, void* /*value*/) {}
char __tsan_atomic8_load(const char* address, int /*order*/) {
  return __atomic_load_n(address, __ATOMIC_SEQ_CST);
}
int64_t __tsan_atomic64_load(const int64_t* address, int /*order*/) {
  return __atomic_load_n(address, __ATOMIC_SEQ_CST);
}
int __tsan_atomic32_fetch_add(int* address, int value, int /*order*/) {
  return __atomic_fetch_add(address, value, __ATOMIC_SEQ_CST);
}
}

}  // namespace graft::emulator
