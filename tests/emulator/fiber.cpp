// Every shuffle costs a switch per lane. A general context switch also saves the floating-point
// modes, which kernels never change, and leaves by a jump, after which each return is mispredicted.
#include "tests/emulator/fiber.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "tests/emulator/diagnosis.hpp"

asm(R"(
  .pushsection .text
  .globl switch_fiber
  .type switch_fiber, @function
switch_fiber:
  .irp register, rbx, rbp, r12, r13, r14, r15
  push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbp, rbx
  pop %\register
  .endr
  ret
  .popsection
)");

namespace graft::emulator {

Fiber make_fiber(void (*entry)()) {
  constexpr int kSavedRegisters = 6;
  void* stack = mmap(nullptr, kFiberStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (stack == MAP_FAILED || mprotect(stack, getpagesize(), PROT_NONE) != 0) fail("no memory for a fiber");

  // Staggered, or the tops of all stacks would compete for the same cache sets.
  static size_t made = 0;
  void** top = reinterpret_cast<void**>(static_cast<char*>(stack) + kFiberStackBytes - made++ % 64 * 320);
  top[-1] = nullptr;  // a return address that ends backtraces
  top[-2] = reinterpret_cast<void*>(entry);
  return static_cast<Fiber>(top - 2 - kSavedRegisters);
}

}  // namespace graft::emulator
