// How the emulator reports a bug in the code under test.
#pragma once

#include <string>

namespace graft::emulator {

// Prints and aborts, as a sanitizer does: an exception could not leave a fiber.
[[noreturn]] void fail(const std::string& problem);

// The function, file and line of an instruction, then those it was inlined into, a line each.
std::string locate(const void* code);

}  // namespace graft::emulator
