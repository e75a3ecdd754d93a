// train --init: how a fine-tuned model compares with the one that it started from.
#pragma once

#include "engine/metrics.hpp"

namespace graft::cli {

// After a seed's training, says where its scores flatter it or it did no good. The examples that the
// checkpoint trained on are known only if its run's split.csv lies beside it.
void compare_with_start(const std::string& label, const std::string& init,
                        std::optional<double> starting_score, const Scores& best, Metric metric,
                        const Dataset& dataset, const Split& split);

}  // namespace graft::cli
