// What `train --profile` reports.
#pragma once

#include "cli/command.hpp"
#include "engine/profiled_backend.hpp"

namespace graft::cli {

// Adds the host's sampling, which precedes each gather, if there was any.
std::vector<OperationTime> with_sampling(std::vector<OperationTime> times, double seconds);
Json profile_json(const std::vector<OperationTime>& times);
void print_profile(const std::vector<OperationTime>& times);

// Performs `work`, which is no part of training or scoring, and keeps it out of any profile.
void unprofiled(Backend& backend, const std::function<void()>& work);

}  // namespace graft::cli
