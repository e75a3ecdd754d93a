// Exits with 0 on success, 2 for wrong usage or input, and 1 otherwise.
#include <fmt/format.h>

#include <csignal>
#include <cstdio>

#include "cli/console.hpp"
#include "cli/mpi.hpp"
#include "cli/processes.hpp"
#include "cli/subcommands.hpp"
#include "data/molecules.hpp"
#include "kernels/cuda/cuda_backend.hpp"

namespace {

std::string version() {
  return fmt::format("graft {}\nCUDA: {}\nRDKit: {}\nMPI: {}", GRAFT_VERSION,
                     graft::cuda_build().value_or("none, a CPU-only build"),
                     graft::rdkit_version().value_or("none, so SMILES cannot be read"),
                     graft::cli::mpi_build().value_or("none, so a run is one process"));
}

int fail(const char* reason, int status) {
  std::fprintf(stderr, "graft: %s\n", reason);
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // a write past the limit on file size then fails with a message
  using namespace graft::cli;
  try {
    const auto run = [&](Processes* processes) {
      graft::Program program("Search, train and run graph Transformers, on a CPU or a GPU.",
                             "graft search assay.csv --target activity --out runs/assay", version);
      for (const auto add : {add_search, add_train}) add(program, processes);
      for (const auto add : {add_predict, add_inspect, add_bench, add_check}) add(program);
      fmt::print("{}", program.run(argc, argv));
    };
    // Before the options are read, or a process that refused its own would leave the others waiting.
    const std::string_view name = argc > 1 ? argv[1] : "";
    name == "train" || name == "search" ? run_together(run) : run(nullptr);
    std::fflush(stdout);
    return std::ferror(stdout) == 0 ? 0 : fail("standard output could not be written", 1);
  } catch (const OtherProcessFailed& failure) {
    return failure.status;
  } catch (const std::bad_alloc&) {
    return fail("out of memory", 1);
  } catch (const std::exception& error) {
    return fail(error.what(), exit_status_of(error));
  }
}
