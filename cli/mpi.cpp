#include "cli/mpi.hpp"

#include <algorithm>
#include <stdexcept>

#ifdef GRAFT_MPI_LIBRARY
#include <mpi.h>

#include "kernels/shared_library.hpp"
#endif

namespace graft::cli {

#ifdef GRAFT_MPI_LIBRARY
namespace {

// MPI's default handler ends all the ranks on an error, so no call returns one.
class LoadedSession final : public MpiSession {
 public:
  LoadedSession() {
    int threading = 0;
    find<decltype(MPI_Init_thread)>("MPI_Init_thread")(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm machine{};
    find<decltype(MPI_Comm_split_type)>("MPI_Comm_split_type")(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0,
                                                               MPI_INFO_NULL, &machine);
    const auto rank = find<decltype(MPI_Comm_rank)>("MPI_Comm_rank"),
               size = find<decltype(MPI_Comm_size)>("MPI_Comm_size");
    rank(MPI_COMM_WORLD, &index);
    size(MPI_COMM_WORLD, &count);
    rank(machine, &local_index);
    size(machine, &local_count);
    find<decltype(MPI_Comm_free)>("MPI_Comm_free")(&machine);
  }
  ~LoadedSession() override { finalize_(); }

  void bitwise_or(void* words, int64_t total) override {
    constexpr int64_t kMostAtOnce = 1 << 24;
    for (int64_t first = 0; first < total; first += kMostAtOnce) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): MPI_IN_PLACE is such a cast
      reduce_(MPI_IN_PLACE, static_cast<uint64_t*>(words) + first,
              static_cast<int>(std::min(kMostAtOnce, total - first)), MPI_UINT64_T, MPI_BOR, MPI_COMM_WORLD);
    }
  }

 private:
  template <typename Function>
  Function* find(const char* symbol) const {
    Function* function = nullptr;
    library_.find(function, symbol);
    return function;
  }

  SharedLibrary library_{"MPICH", GRAFT_MPI_FOLDER, GRAFT_MPI_LIBRARY};
  decltype(MPI_Allreduce)* reduce_ = find<decltype(MPI_Allreduce)>("MPI_Allreduce");
  decltype(MPI_Finalize)* finalize_ = find<decltype(MPI_Finalize)>("MPI_Finalize");
};

}  // namespace

std::unique_ptr<MpiSession> start_mpi() { return std::make_unique<LoadedSession>(); }

std::optional<std::string> mpi_build() { return "MPICH " MPICH_VERSION; }

#else

std::unique_ptr<MpiSession> start_mpi() {
  throw std::runtime_error("this build has no MPI; install MPICH and build again, or run one process");
}

std::optional<std::string> mpi_build() { return std::nullopt; }

#endif

}  // namespace graft::cli
