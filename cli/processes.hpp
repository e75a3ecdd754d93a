// The processes that mpirun started together. MPI is loaded only then, so one process runs without it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "engine/optimizers/ranks.hpp"

namespace graft::cli {

// Another process has failed, and says why. This one only takes its exit status.
struct OtherProcessFailed {
  int status = 1;
};

class Processes : public Ranks {
 public:
  // Among those on this machine.
  virtual int local_index() const = 0;
  virtual int local_count() const = 0;

  // All call these together.
  std::vector<uint64_t> gather(uint64_t own);
  std::vector<std::string> gather(std::string_view own);
  bool all_have(uint64_t value);
};

// The first process's text. `processes` may be null.
std::string from_first(Processes* processes, std::string own);

// Calls `work` in every process, with null where this is the only one. All but the first are silent. If any
// throws, all do by their next exchange: the first to fail its own exception, the others OtherProcessFailed.
void run_together(const std::function<void(Processes*)>& work);

}  // namespace graft::cli
