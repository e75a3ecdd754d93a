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

}  // namespace graft::cli
