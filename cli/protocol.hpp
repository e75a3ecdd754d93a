// --protocol: the EGTAS paper's settings, as values for the options that the user left out.
#pragma once

#include "options/command.hpp"

namespace graft::cli {

std::vector<std::string> protocol_names();

// Leaves in `protocol` the one that "paper" stands for on this data, and says what it set.
void apply_protocol(Command& command, std::string& protocol, const std::string& data_path);

}  // namespace graft::cli
