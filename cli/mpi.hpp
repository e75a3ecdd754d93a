// The little of MPI that graft uses, for any library with MPICH's binary interface.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace graft::cli {

struct MpiSession {
  virtual ~MpiSession() = default;

  // Over all the ranks, in place.
  virtual void bitwise_or(void* words, int64_t count) = 0;  // of 64 bits

  int index = 0, count = 1;
  int local_index = 0, local_count = 1;  // on this machine
};

// Throws std::runtime_error where MPI cannot be loaded, or the build has none.
std::unique_ptr<MpiSession> start_mpi();
// The version that this was built against, if any.
std::optional<std::string> mpi_build();

}  // namespace graft::cli
