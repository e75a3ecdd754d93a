#include "cli/device.hpp"

#include <stdexcept>

#include "cli/console.hpp"
#include "kernels/cpu/cpu_backend.hpp"
#include "kernels/cuda/cuda_backend.hpp"

namespace graft::cli {

DeviceSettings::DeviceSettings() : threads(default_threads()) {}

void DeviceSettings::declare(Command& command) {
  command.choice("--device", kind, {"auto", "cpu", "cuda"}, "auto takes a GPU if one can be used");
  declare_threads(command);
}

void DeviceSettings::declare_threads(Command& command) {
  command.number("--threads", threads, {1, 1024}, "CPU threads");
}

std::unique_ptr<Backend> DeviceSettings::open() {
  const std::optional<std::string> no_gpu = kind == "cpu" ? std::nullopt : cuda_unavailable();
  if (kind == "cuda" && no_gpu) throw std::runtime_error("no GPU can be used: " + *no_gpu);
  auto backend = kind == "cpu" || no_gpu ? make_cpu_backend(threads) : make_cuda_backend();
  kind = backend->kind();
  note("device: " + kind + " (" + backend->description() + ")" + (no_gpu ? ", since " + *no_gpu : ""));
  return backend;
}

}  // namespace graft::cli
