// Leaves the checking to ASan and UBSan, by giving each buffer a heap block of exactly its size.
#include <cstring>
#include <new>

#include "tests/emulator/checker.hpp"

// Aborting lets doctest name the case. Wide red zones catch an index that is off by a row.
extern "C" const char* __asan_default_options() {
  return "abort_on_error=1:redzone=512:quarantine_size_mb=32:malloc_context_size=5:"
         "detect_stack_use_after_return=0:detect_leaks=0";
}
extern "C" const char* __ubsan_default_options() { return "abort_on_error=1:print_stacktrace=1"; }

namespace graft::emulator {
namespace {
constexpr std::align_val_t kAlignment{256};
void* shared = nullptr;
}  // namespace

void* checker::allocate(size_t bytes) { return std::memset(operator new(bytes, kAlignment), 0xFF, bytes); }
void checker::release(void* memory) { operator delete(memory, kAlignment); }

void* checker::begin_launch(const Launch& launch) { return shared = allocate(launch.shared_bytes); }
void checker::end_launch() { release(shared); }

void checker::set_device_working(bool /*working*/) {}
void checker::begin_block() {}
void checker::pass_block_barrier() {}
void checker::pass_warp_barrier(int /*warp*/, uint32_t /*lanes*/) {}
void begin_atomic() {}
void end_atomic() {}

}  // namespace graft::emulator
