// train --init: the checkpoint settles the model's options, and how the data is read.
#pragma once

#include "cli/run_settings.hpp"
#include "engine/named_models.hpp"

namespace graft::cli {

// `chosen` is what --arch and --model make of the checkpoint's genes. Throws InputError for an option that
// asks for another model.
void adopt_model(const Command& command, const Checkpoint& start, const NamedModel& chosen,
                 RunSettings& settings);

// Once the data is read: the checkpoint's readout and sampling, where they suit it and no option sets them.
void adopt_readout(const Checkpoint& start, const Dataset& dataset, RunSettings& settings);

// Says what becomes of the last layer. Throws InputError where a new one would never be trained.
void explain_start(const Checkpoint& start, const Dataset& dataset, const RunSettings& settings);

// After a seed's training, says where its scores flatter it or it did no good. The examples that the
// checkpoint trained on are known only if its run's split.csv lies beside it.
void compare_with_start(const std::string& label, const std::string& init,
                        std::optional<double> starting_score, const Scores& best, Metric metric,
                        const Dataset& dataset, const Split& split);

}  // namespace graft::cli
