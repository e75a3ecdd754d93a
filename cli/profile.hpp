// What `train --profile` reports.
#pragma once

#include "cli/command.hpp"
#include "engine/profiled_backend.hpp"

namespace graft::cli {

Json profile_json(const std::vector<OperationTime>& times);
void print_profile(const std::vector<OperationTime>& times);

}  // namespace graft::cli
