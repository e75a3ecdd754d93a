// config.json: a run's options, fully resolved, and how flags overrule them.
#pragma once

#include "cli/run_settings.hpp"

namespace graft::cli {

// Sets the options that the command line left out, from the file or from its part under `section`.
void load_config(Command& command, RunSettings& settings, const char* section);

// The command's options as config.json holds them.
Json config_of(const Command& command);
// Makes a config that of one model, for `graft train`.
void set_model(Json& config, const ModelConfig& model);

}  // namespace graft::cli
