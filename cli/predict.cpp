// graft predict: one output row for each row of a table of SMILES.
#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/device.hpp"
#include "cli/subcommands.hpp"
#include "data/input_error.hpp"
#include "data/prediction_table.hpp"
#include "engine/checkpoint.hpp"

namespace graft::cli {
namespace {

namespace fs = std::filesystem;

struct PredictSettings {
  std::string model, data, out, smiles_column;
  int batch_size = 64;
  DeviceSettings device;
};

void run_predict(PredictSettings& settings) {
  const fs::path model = fs::is_directory(settings.model) ? fs::path(settings.model) / "model.safetensors"
                                                          : fs::path(settings.model);
  const Checkpoint checkpoint = load_checkpoint(model);
  if (fs::exists(settings.out) && fs::equivalent(settings.out, model))
    throw InputError("--out would replace the model");
  if (settings.out == "-") settings.out = "/dev/stdout";
  for (const auto& [name, classes] : checkpoint.labels.targets) {
    if (checkpoint.labels.task == Task::binary && classes.at(1) != "1")
      note(fmt::format("pred_{} is the probability of \"{}\"", name, classes[1]));
  }
  const auto backend = settings.device.open();
  const int threads = settings.device.threads;
  const Stopwatch watch;
  int64_t molecules = 0;
  double shown_at = 0;
  const PredictionReport written = write_predictions(
      {settings.data, settings.out, settings.smiles_column, checkpoint.smiles_column, checkpoint.labels.task,
       checkpoint.labels.targets, threads},
      [&](const GraphSet& graphs) {
        std::vector<double> values = predict(*backend, checkpoint, graphs, settings.batch_size, threads);
        molecules += graphs.size();
        if (watch.seconds() - shown_at >= kSecondsPerLogLine) {
          shown_at = watch.seconds();
          note(fmt::format("{} molecules, {:.0f} a second", molecules,
                           static_cast<double>(molecules) / shown_at));
        }
        return values;
      });
  report(settings.data, written.notes, written.skipped, "the error column");
  note(fmt::format("{}: {} rows, {} of them without a prediction", settings.out, written.rows,
                   written.skipped.size()));
  if (std::ssize(written.skipped) == written.rows && written.rows > 0)
    throw InputError(settings.data + ": no row could be predicted");
}

}  // namespace

void add_predict(Program& program) {
  Command& command = program.add("predict", "Predict with a trained model");
  const auto settings = std::make_shared<PredictSettings>();
  command.text("MODEL", settings->model, "A run's folder, or its model.safetensors");
  command.text("DATA", settings->data, "A CSV of SMILES, plain or gzipped");
  command.text("--out", settings->out, "The CSV to write, or - for standard output");
  for (const char* name : {"MODEL", "DATA", "--out"}) command.require(name);
  command.text("--smiles-column", settings->smiles_column, "Default: found by its name or its contents");
  command.number("--batch-size", settings->batch_size, {1, 1 << 20}, "Graphs in a pass");
  settings->device.declare(command);
  command.example("graft predict runs/assay candidates.csv --out predictions.csv");
  command.on_run([settings] { run_predict(*settings); });
}

}  // namespace graft::cli
