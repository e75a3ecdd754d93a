// graft train: one architecture, for one seed or several.
#include <fmt/format.h>

#include "cli/config_file.hpp"
#include "cli/experiment.hpp"
#include "cli/subcommands.hpp"
#include "options/model_choice.hpp"

namespace graft::cli {
namespace {

struct TrainSettings : RunSettings {
  ModelChoice choice;
  std::optional<Checkpoint> start;
};

void train(Command& command, TrainSettings& settings, Processes* processes) {
  settings.complete_run(command);
  if (processes && settings.optimizer.options.backpropagates()) {
    throw InputError(
        fmt::format("processes share out probes, and --optimizer {} has none; run it as one process, or use "
                    "zo, szo or jitter",
                    settings.optimizer.method));
  }
  ModelChoice& choice = settings.choice;
  if (!settings.init.empty())
    choice.start = &settings.start.emplace(load_checkpoint(checkpoint_path(settings.init)));
  choice.settle(command, settings);
  Experiment experiment(command, settings, processes, choice.start);
  RunFolder& folder = experiment.folder();
  for (const int64_t seed : experiment.begin()) {
    const TrainingJob job = choice.job(settings, experiment.dataset(), seed);
    try {
      folder.finish_seed(
          experiment.train_and_keep(job, experiment.split(seed), config_of(command)).value().entry);
    } catch (const Diverged&) {
      folder.forget_seed();
      throw;
    }
  }
  experiment.finish(choice.model);
}

}  // namespace

void add_train(Program& program, Processes* processes) {
  Command& command = program.add("train", "Train one architecture");
  const auto settings = std::make_shared<TrainSettings>();
  settings->declare_run(command);
  command.flag("--profile", settings->profile, "Report the time that each operation took");
  settings->choice.declare(command, *settings);
  command.heading("Model");
  command.text("--init", settings->init,
               "A run's folder or its model.safetensors, to fine-tune (default: none)");
  command.example("graft train assay.csv --target activity --arch gnn=gat,pe=le+dc --out runs/assay");
  command.on_run([&command, settings, processes] { train(command, *settings, processes); });
}

}  // namespace graft::cli
