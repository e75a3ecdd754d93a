#include "tests/emulator/self/fixture.hpp"

#include <doctest/doctest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

namespace graft::test {
namespace {

[[noreturn]] void run_child(const std::function<void()>& program, int output) noexcept {
  const rlimit no_core_file{};
  setrlimit(RLIMIT_CORE, &no_core_file);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  program();
  _exit(0);
}

}  // namespace

void check_aborts(const std::string& diagnosis, const std::function<void()>& program) {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  std::cout.flush();
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) run_child(program, ends[1]);

  close(ends[1]);
  std::string output;
  for (char next = 0; read(ends[0], &next, 1) == 1;) output += next;
  close(ends[0]);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);

  INFO("expected \"", diagnosis, "\" in:\n", output);
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT));
  CHECK(output.find(diagnosis) != std::string::npos);
}

}  // namespace graft::test
