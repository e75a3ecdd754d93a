// Ends a test program whose target this machine lacks, with the status that CTest reports as skipped.
#pragma once

#include <cstdlib>
#include <iostream>
#include <string>

namespace graft::test {

inline constexpr int kSkippedStatus = 77;

[[noreturn]] inline void skip_program(const std::string& reason) {
  std::cout << "skipped: " << reason << '\n';
  std::exit(kSkippedStatus);
}

}  // namespace graft::test
