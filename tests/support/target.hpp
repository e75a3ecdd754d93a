// Kernel and engine cases are compiled once and linked into one program per target: the CPU, a real
// GPU, and the emulator under each of its checkers. Each program defines this function.
#pragma once

#include <memory>

#include "kernels/backend.hpp"

namespace graft::test {

std::unique_ptr<Backend> make_target_backend();

}  // namespace graft::test
