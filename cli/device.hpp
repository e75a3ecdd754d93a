// The options that choose where work runs.
#pragma once

#include "cli/command.hpp"
#include "kernels/backend.hpp"

namespace graft::cli {

struct DeviceSettings {
  DeviceSettings();

  void declare(Command& command);
  void declare_threads(Command& command);
  // Says which device it took and, if "auto" led to the CPU, why. Leaves that device in `kind`.
  std::unique_ptr<Backend> open();

  std::string kind = "auto";
  int threads;
};

}  // namespace graft::cli
