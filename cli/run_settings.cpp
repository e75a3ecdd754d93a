#include "cli/run_settings.hpp"

#include "cli/config_file.hpp"
#include "cli/console.hpp"

namespace graft::cli {

void RunSettings::declare_run(Command& command) {
  data.declare(command);
  command.text("--out", out, "The folder for the model and the results");
  command.require("--out");
  command.flag("--overwrite", overwrite, "Replace an earlier run in that folder");
  command.text("--config", config, "A run's config.json; other options take precedence (default: none)");
  command.number("--repeat", repeat, {1, 1000},
                 "Run this many seeds, and report their mean (under kfold: every fold)");
  declare(command);
  command.number("--sharpness-draws", sharpness_draws, {0, 1e6},
                 "Batches that measure the final sharpness; 0 for none (default: one per 16 steps)");
}

void RunSettings::complete_run(Command& command, const char* section) {
  complete(command, note, [&] {
    if (!config.empty()) load_config(command, *this, section);
  });
  if (split.folds > 0 && !command.given("--repeat")) repeat = split.folds;
}

void RunSettings::make_paths_absolute() {
  for (std::string* file : {&data.path, &data.edges, &data.split_file, &init}) {
    if (!file->empty() && std::filesystem::exists(*file))
      *file = std::filesystem::absolute(*file).lexically_normal();
  }
}

}  // namespace graft::cli
