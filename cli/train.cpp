// graft train: one architecture, for one seed or several.
#include <fmt/format.h>

#include "cli/config_file.hpp"
#include "cli/experiment.hpp"
#include "cli/starting_model.hpp"
#include "cli/subcommands.hpp"
#include "engine/named_models.hpp"

namespace graft::cli {
namespace {

struct TrainSettings : RunSettings {
  NamedModel chosen(bool has_edge_features) const {
    const NamedModel unnamed =
        start ? NamedModel{start->config.architecture, start->config.plain, start->config.backbone}
              : NamedModel{};
    const NamedModel base = model.empty() ? unnamed : named_model(model, has_edge_features);
    return {parse_architecture(architecture, base.architecture), base.plain, base.backbone};
  }

  std::string architecture, model;
  std::optional<Checkpoint> start;
};

void train(Command& command, TrainSettings& settings) {
  settings.complete(command);
  if (command.processes() && settings.optimizer.options.backpropagates()) {
    throw InputError(
        fmt::format("processes share out probes, and --optimizer {} has none; run it as one process, or use "
                    "zo, szo or jitter",
                    settings.optimizer.method));
  }
  const Checkpoint* start = nullptr;
  if (!settings.init.empty()) {
    start = &settings.start.emplace(load_checkpoint(checkpoint_path(settings.init)));
    adopt_model(command, *start, settings.chosen(!start->config.schema.edge_vocab.empty()), settings);
  }
  const NamedModel early = settings.chosen(true);
  settings.backbone.kind = early.backbone;
  apply_backbone_defaults(command, settings);
  // This refuses bad sizes before the data is read; no task's defaults would mend them.
  RunSettings assumed = static_cast<const RunSettings&>(settings);
  resolve_backbone(Task::binary, assumed);
  assumed.sized(early.architecture, early.plain);
  Experiment experiment(command, settings, start);
  const NamedModel chosen = settings.chosen(!experiment.dataset().graphs.schema().edge_vocab.empty());
  RunFolder& folder = experiment.folder();
  for (const int64_t seed : experiment.begin()) {
    TrainingJob job = settings.job(chosen.architecture, seed, chosen.plain);
    job.start = start;
    try {
      folder.finish_seed(
          experiment.train_and_keep(job, experiment.split(seed), config_of(command)).value().entry);
    } catch (const Diverged&) {
      folder.forget_seed();
      throw;
    }
  }
  experiment.finish(settings.model);
}

}  // namespace

void add_train(Program& program) {
  Command& command = program.add("train", "Train one architecture");
  const auto settings = std::make_shared<TrainSettings>();
  settings->declare(command);
  command.number("--epochs", settings->schedule.epochs, kEpochBounds, "Passes over the training part");
  command.number("--patience", settings->schedule.patience, {0, kEpochBounds.most},
                 "Stop after this many epochs without a better score; 0 for never");
  command.flag("--profile", settings->profile, "Report the time that each operation took");
  command.heading("Model");
  command.text("--arch", settings->architecture,
               "Genes; those left out are the model's, or " + to_string(Architecture{}));
  command.choice("--model", settings->model, model_names(),
                 "A published model, or a plain GNN; grover and compt bring their own defaults");
  command.text("--init", settings->init, "A run's folder or its model.safetensors, to fine-tune");
  settings->backbone.declare(command);
  command.example("graft train assay.csv --target activity --arch gnn=gat,pe=le+dc --out runs/assay");
  command.on_run([&command, settings] { train(command, *settings); });
}

}  // namespace graft::cli
