#include "options/device_settings.hpp"

#include <stdexcept>
#include <thread>

#include "engine/names.hpp"
#include "kernels/cpu/cpu_backend.hpp"
#include "kernels/cuda/cuda_backend.hpp"

namespace graft {

DeviceSettings::DeviceSettings() : threads(default_threads()) {}

void DeviceSettings::declare(Command& command) {
  command.choice("--device", kind, {"auto", "cpu", "cuda"}, "auto takes a GPU if one can be used");
  declare_threads(command);
}

void DeviceSettings::declare_threads(Command& command) {
  command.number("--threads", threads, {1, 1024}, "CPU threads");
}

void DeviceSettings::declare_precision(Command& command) {
  command.choice("--precision", precision, names_of(Precision{}), "fp16 uses a GPU's tensor cores");
}

std::unique_ptr<Backend> DeviceSettings::open(const Notes& note) {
  std::unique_ptr<Backend> backend;
  std::string reason;
  try {
    if (kind != "cpu") backend = make_cuda_backend(gpu_turn);
  } catch (const std::exception& failure) {
    if (kind == "cuda") throw std::runtime_error(std::string("no GPU can be used: ") + failure.what());
    reason = std::string(", since ") + failure.what();
  }
  if (!backend && from_name<Precision>(precision) == Precision::fp16)
    throw InputError("--precision fp16 needs a GPU, and this would run on the CPU" + reason);
  if (!backend) backend = make_cpu_backend(threads);
  kind = backend->kind();
  note("device: " + kind + " (" + backend->description() + ")" + reason);
  return backend;
}

std::unique_ptr<Backend> DeviceSettings::open_another() const {
  return kind == "cuda" ? make_cuda_backend(gpu_turn) : make_cpu_backend(threads);
}

void DeviceSettings::share_machine(int index, int count, bool threads_are_given) {
  gpu_turn = index;
  if (threads_are_given || std::getenv("OMP_NUM_THREADS") != nullptr) return;
  // Where the launcher has bound each process to cores of its own, it has fewer than the machine.
  const auto cores = static_cast<int>(std::thread::hardware_concurrency());
  threads = std::max(1, threads * count <= cores ? threads : threads / count);
}

int DeviceSettings::probe_chunk(int asked) const {
  constexpr int kGpuProbeChunk = 16, kMostProbes = 1024;
  if (asked > 1 && asked % 2 != 0)
    throw InputError("--probe-chunk must be even or 1, since probes come in pairs");
  // A CPU thread takes both probes of a direction, which it draws once and keeps in its own cache.
  return asked > 0 ? asked : kind == "cuda" ? kGpuProbeChunk : std::min(2 * threads, kMostProbes);
}

void DeviceSettings::declare_cache(Command& command) {
  command.text("--cache", cache,
               "The folder for a large graph's encodings, or none (default: ~/.cache/graft)");
}

EncodingOptions DeviceSettings::encoding_options(const Notes& note) const {
  std::filesystem::path folder = cache == "none" ? "" : cache;
  const char *shared = std::getenv("XDG_CACHE_HOME"), *home = std::getenv("HOME");
  if (cache.empty() && shared != nullptr && *shared != '\0') {
    folder = std::filesystem::path(shared) / "graft";
  } else if (cache.empty() && home != nullptr) {
    folder = std::filesystem::path(home) / ".cache" / "graft";
  }
  return {threads, folder, note};
}

}  // namespace graft
