// A caller's options, given to the settings that the command line has too.
#pragma once

#include "graft/options.hpp"
#include "kernels/cuda/cuda_backend.hpp"
#include "options/device_settings.hpp"

namespace graft::engine {

inline void set_options(const Options& options, Command& command) {
  for (const auto& [key, value] : options) command.set(key, value.words());
}

// The library leaves nothing behind: it keeps to the thread's current GPU, and caches only where it is told.
inline std::unique_ptr<Backend> open_device(DeviceSettings& device, const Notes& note) {
  if (device.cache.empty()) device.cache = "none";
  if (device.kind != "cpu") device.gpu_turn = current_gpu();
  return device.open(note);
}

}  // namespace graft::engine
