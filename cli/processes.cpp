#include "cli/processes.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "cli/console.hpp"
#include "cli/mpi.hpp"
#include "data/input_error.hpp"

namespace graft::cli {
namespace {

bool launched_with_others(const char* variable) {
  const char* count = std::getenv(variable);
  return count != nullptr && std::string_view(count) != "1";
}

// Before each exchange, and at the end, every process says how many values it has or why it stops. So none
// waits for one that has failed.
class MpiProcesses final : public Processes {
 public:
  int index() const override { return mpi_->index; }
  int count() const override { return mpi_->count; }
  int local_index() const override { return mpi_->local_index; }
  int local_count() const override { return mpi_->local_count; }

  void merge(std::span<double> values) override {
    check_in(std::ssize(values));
    mpi_->bitwise_or(values.data(), std::ssize(values));
  }

  // `report` is a count of values, 0 at the end, or minus an exit status.
  void check_in(int64_t report) {
    if (stopped_) return;
    std::vector<int64_t> reports(count());
    reports[index()] = report;
    mpi_->bitwise_or(reports.data(), count());
    const auto failed = std::ranges::find_if(reports, [](int64_t given) { return given < 0; });
    if (failed == reports.end() && std::ranges::count(reports, report) == count()) return;
    stopped_ = true;
    if (failed == reports.end() && index() == 0)
      throw std::runtime_error("the processes are no longer in step");
    if (failed == reports.end()) throw OtherProcessFailed{};
    if (failed - reports.begin() != index()) throw OtherProcessFailed{static_cast<int>(-*failed)};
  }

 private:
  std::unique_ptr<MpiSession> mpi_ = start_mpi();
  bool stopped_ = false;
};

}  // namespace

std::vector<uint64_t> Processes::gather(uint64_t own) {
  std::vector<double> slots(count());
  slots[index()] = std::bit_cast<double>(own);
  merge(slots);
  std::vector<uint64_t> values(count());
  std::ranges::transform(slots, values.begin(), std::bit_cast<uint64_t, double>);
  return values;
}

std::vector<std::string> Processes::gather(std::string_view own) {
  const std::vector<uint64_t> sizes = gather(own.size());
  std::vector<uint64_t> starts{0};
  std::partial_sum(sizes.begin(), sizes.end(), std::back_inserter(starts));
  std::vector<double> words(starts.back() / sizeof(double) + 1);
  char* bytes = reinterpret_cast<char*>(words.data());
  own.copy(bytes + starts[index()], own.size());
  merge(words);
  std::vector<std::string> texts(count());
  for (int rank = 0; rank < count(); ++rank) texts[rank].assign(bytes + starts[rank], sizes[rank]);
  return texts;
}

std::string from_first(Processes* processes, std::string own) {
  if (!processes) return own;
  return std::move(processes->gather(processes->index() == 0 ? std::string_view(own) : "").front());
}

bool Processes::all_have(uint64_t value) { return std::ranges::count(gather(value), value) == count(); }

void run_together(const std::function<void(Processes*)>& work) {
  if (launched_with_others("OMPI_COMM_WORLD_SIZE"))
    throw InputError("this is Open MPI's launcher, and graft runs on MPICH; start it with mpirun.mpich");
  if (!launched_with_others("PMI_SIZE")) return work(nullptr);
  MpiProcesses processes;
  if (processes.index() > 0) mute_notes();
  try {
    work(&processes);
  } catch (const std::exception& error) {
    processes.check_in(-exit_status_of(error));
    throw;
  }
  processes.check_in(0);
}

}  // namespace graft::cli
