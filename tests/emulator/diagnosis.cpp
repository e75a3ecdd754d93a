#include "tests/emulator/diagnosis.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace graft::emulator {

void fail(const std::string& problem) {
  fmt::print(stderr, "emulator: {}\n", problem);
  std::abort();
}

std::string locate(const void* code) {
  const std::string command = fmt::format("addr2line -Cfip -e /proc/{}/exe {}", getpid(), code);
  std::string lines;
  // NOLINTNEXTLINE(bugprone-command-processor): the command holds only numbers
  if (FILE* output = popen(command.c_str(), "r")) {
    for (int next = 0; (next = std::fgetc(output)) != EOF;) lines += static_cast<char>(next);
    pclose(output);
  }
  return lines;
}

}  // namespace graft::emulator
