// graft train: one architecture, for one seed or several.
#include "cli/experiment.hpp"
#include "cli/subcommands.hpp"

namespace graft::cli {
namespace {

struct TrainSettings : RunSettings {
  std::string architecture = to_string(Architecture{});
};

void train(Command& command, TrainSettings& settings) {
  settings.complete(command);
  const Architecture architecture = parse_architecture(settings.architecture);
  settings.sized(architecture);  // refuses bad sizes before the data is read
  Experiment experiment(settings);
  for (int64_t seed = settings.seed; seed < settings.seed + settings.repeat; ++seed) {
    experiment.train_and_keep(settings.job(architecture, seed), experiment.split(seed), config_of(command));
  }
  experiment.finish();
}

}  // namespace

void add_train(Program& program) {
  Command& command = program.add("train", "Train one architecture");
  const auto settings = std::make_shared<TrainSettings>();
  settings->declare(command);
  command.number("--epochs", settings->schedule.epochs, kEpochBounds, "Passes over the training part");
  command.flag("--profile", settings->profile, "Report the time that each operation took");
  command.heading("Model");
  command.text("--arch", settings->architecture, "Genes; those left out keep these values");
  command.example("graft train assay.csv --target activity --arch gnn=gat,pe=le+dc --out runs/assay");
  command.on_run([&command, settings] { train(command, *settings); });
}

}  // namespace graft::cli
