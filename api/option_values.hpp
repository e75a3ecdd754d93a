// A caller's options, given to the settings that the command line has too.
#pragma once

#include "graft/options.hpp"
#include "options/device_settings.hpp"

namespace graft::engine {

void set_options(const Options& options, Command& command);

// Where the library's options of a device differ: it has no cache unless told, and takes a GPU's number.
// This comes before the settings' own declarations.
void declare_gpu(Command& command, DeviceSettings& device);

}  // namespace graft::engine
