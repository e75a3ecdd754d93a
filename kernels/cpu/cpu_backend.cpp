// The CPU backend's memory and its account of the machine.
#include "kernels/cpu/cpu_backend.hpp"

#include <hwy/targets.h>
#include <omp.h>
#include <sys/mman.h>

#include <chrono>
#include <cstring>
#include <fstream>
#include <limits>
#include <new>

#include "kernels/cpu/operations.hpp"

namespace graft::cpu {
namespace {

constexpr size_t kAlignment = 256;
constexpr size_t kHugePage = size_t{2} << 20;

// The value on the first line of a /proc file that starts with `key`; empty if there is none.
std::string proc_field(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return line.substr(std::min(line.size(), line.find(':') + 2));
  }
  return {};
}

const char* instruction_set() {
  const int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
  return usable & HWY_AVX3 ? "AVX-512" : hwy::TargetName(usable & -usable);
}

}  // namespace

std::string CpuBackend::description() const {
  const std::string model = proc_field("/proc/cpuinfo", "model name");
  return (model.empty() ? "CPU" : model) + ", " + instruction_set() + ", " + std::to_string(team_.threads()) +
         (team_.threads() == 1 ? " thread" : " threads");
}

size_t CpuBackend::free_bytes() const {
  const std::string kibibytes = proc_field("/proc/meminfo", "MemAvailable");
  return kibibytes.empty() ? std::numeric_limits<size_t>::max() : std::stoull(kibibytes) * 1024;
}

// Of one core. The C library would give an AMD socket's total.
size_t CpuBackend::cache_bytes() const {
  size_t largest = size_t{8} << 20, kibibytes = 0;
  const std::string caches = "/sys/devices/system/cpu/cpu0/cache/index";
  for (int index = 0; std::ifstream(caches + std::to_string(index) + "/size") >> kibibytes; ++index)
    largest = std::max(largest, kibibytes << 10);
  return largest;
}

ScratchSize CpuBackend::scratch_size(const Workload& workload) const {
  // Linear's share also covers the epilogues, and the partial sums of a table's gradient.
  // Here are a column of outputs to sort, and a double per worker for norms.
  ScratchSize size{.per_worker = workload.nodes, .shared = 2 * team_.threads()};
  for (const auto need : {linear_scratch, aggregation_scratch, attention_scratch, neighbour_attention_scratch,
                          bond_attention_scratch, recurrence_scratch, shortest_paths_scratch}) {
    size = {std::max(size.per_worker, need(workload).per_worker),
            std::max(size.shared, need(workload).shared)};
  }
  return size;
}

size_t CpuBackend::scratch_bytes(const Workload& workload) const {
  return team_.bytes(scratch_size(workload));
}

void CpuBackend::reserve(const Workload& workload) {
  team_.adopt({}, {});
  team_.adopt(allocate(scratch_bytes(workload)), scratch_size(workload));
}

DeviceMemory CpuBackend::allocate(size_t bytes) {
  const bool huge = bytes >= kHugePage;
  const std::align_val_t alignment{huge ? kHugePage : kAlignment};
  auto* memory = static_cast<std::byte*>(::operator new(bytes, alignment));
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);  // advice: without it, steps only miss the TLB more
  return {memory, [alignment](std::byte* allocated) { ::operator delete(allocated, alignment); }};
}

void CpuBackend::upload(void* device, const void* host, size_t bytes) {
  std::copy_n(static_cast<const std::byte*>(host), bytes, static_cast<std::byte*>(device));
}

void CpuBackend::download(void* host, const void* device, size_t bytes) { upload(host, device, bytes); }

void CpuBackend::zero(void* device, size_t bytes) {
  constexpr int64_t kBytesPerTask = 1 << 16;
  team_.run(static_cast<int64_t>(bytes) / kBytesPerTask, [&](Worker& worker) {
    const Range share = worker.share(static_cast<int64_t>(bytes));
    std::fill_n(static_cast<std::byte*>(device) + share.begin, share.size(), std::byte{0});
  });
}

double CpuBackend::time(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace graft::cpu

namespace graft {

int default_threads() { return omp_get_max_threads(); }

std::unique_ptr<Backend> make_cpu_backend(int threads) {
  return std::make_unique<cpu::CpuBackend>(threads > 0 ? threads : default_threads());
}

}  // namespace graft
