// What `train --profile` reports.
#pragma once

#include "engine/profiled_backend.hpp"
#include "options/command.hpp"

namespace graft::cli {

Json profile_json(const std::vector<OperationTime>& times);
void print_profile(const std::vector<OperationTime>& times);

// Performs `work`, which is no part of training or scoring, and keeps it out of any profile.
void unprofiled(Backend& backend, const std::function<void()>& work);

}  // namespace graft::cli
