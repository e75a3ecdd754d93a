// graft predict: one output row for each molecule, graph or node.
#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/subcommands.hpp"
#include "data/input_error.hpp"
#include "data/molecule_features.hpp"
#include "data/prediction_table.hpp"
#include "data/read_dataset.hpp"
#include "engine/inference.hpp"
#include "options/data_settings.hpp"
#include "options/device_settings.hpp"

namespace graft::cli {
namespace {

namespace fs = std::filesystem;

struct PredictSettings {
  std::string model, out;
  DataSettings data;
  int batch_size = kPredictionBatchSize;
  bool embeddings = false;
  DeviceSettings device;
};

PredictionReport predict_molecules(const PredictionRequest& request, const Checkpoint& checkpoint,
                                   Backend& backend, const PredictSettings& settings) {
  const bool takes_molecules =
      checkpoint.config.schema == molecule_schema(request.features) && checkpoint.level == Level::graph;
  if (!takes_molecules && fs::exists(request.input)) {
    throw InputError(settings.data.path +
                     ": this is taken for a table of SMILES, and the model was not trained on "
                     "molecules; for a table of nodes, give --edges");
  }
  const Stopwatch watch;
  int64_t molecules = 0;
  double shown_at = 0;
  return write_predictions(request, [&](const GraphSet& graphs) {
    std::vector<double> values =
        TrainedModel(backend, checkpoint, graphs, settings.batch_size, {request.threads}, settings.embeddings)
            .predict_all();
    molecules += graphs.size();
    if (watch.seconds() - shown_at >= kSecondsPerLogLine) {
      shown_at = watch.seconds();
      note(
          fmt::format("{} molecules, {:.0f} a second", molecules, static_cast<double>(molecules) / shown_at));
    }
    return values;
  });
}

PredictionReport predict_graphs(const PredictionRequest& request, const Checkpoint& checkpoint,
                                Backend& backend, const PredictSettings& settings,
                                const ReadOptions& options) {
  Dataset dataset = read_dataset(request.input, options);
  report(settings.data.path, dataset.notes);
  check_prediction_path(request.output, dataset);
  dataset.set_level(checkpoint.level);
  const auto model = naming_file(request.input, [&] {
    return std::make_unique<TrainedModel>(backend, checkpoint, dataset.graphs, settings.batch_size,
                                          settings.device.encoding_options(note), settings.embeddings);
  });
  Progress progress("predict", dataset.examples(), dataset.level == Level::node ? "nodes" : "graphs");
  return write_predictions(request, dataset, [&](std::span<const int> examples) {
    std::vector<double> values = model->predict(examples);
    progress.step(static_cast<int>(examples.size()), static_cast<int>(examples.size()));
    return values;
  });
}

void run_predict(PredictSettings& settings) {
  const fs::path model = checkpoint_path(settings.model);
  const Checkpoint checkpoint = load_checkpoint(model);
  if (fs::exists(settings.out) && fs::equivalent(settings.out, model))
    throw InputError("--out would replace the model");
  if (settings.out == "-") settings.out = "/dev/stdout";
  for (const auto& [name, classes] : checkpoint.labels.targets) {
    if (checkpoint.labels.task == Task::binary && classes.at(1) != "1")
      note(fmt::format("pred_{} is the probability of \"{}\"", name, classes[1]));
  }
  const auto backend = settings.device.open(note);
  const std::string& data = settings.data.path;
  settings.data.read_as_for(checkpoint);
  ReadOptions options = settings.data.options(settings.device.threads);
  options.labelled = false;
  options.format = format_of(data, options);
  const PredictionRequest request{data,
                                  settings.out,
                                  options.smiles_column,
                                  checkpoint.smiles_column,
                                  checkpoint.labels.task,
                                  checkpoint.labels.targets,
                                  options.threads,
                                  options.molecule_features,
                                  settings.embeddings ? checkpoint.config.embedding_width() : 0};
  const PredictionReport written = options.format == Format::smiles
                                       ? predict_molecules(request, checkpoint, *backend, settings)
                                       : predict_graphs(request, checkpoint, *backend, settings, options);
  report(data, written.notes, written.skipped, "the error column", written.failed);
  note(fmt::format("{}: {} rows, {} of them without a prediction", settings.out, written.rows,
                   written.failed));
  if (written.failed == written.rows && written.rows > 0)
    throw InputError(data + ": no row could be predicted");
}

}  // namespace

void add_predict(Program& program) {
  Command& command = program.add("predict", "Predict with a trained model");
  const auto settings = std::make_shared<PredictSettings>();
  command.text("MODEL", settings->model, "A run's folder, or its model.safetensors");
  settings->data.declare_path(command);
  settings->data.declare_graphs(command);
  command.text("--out", settings->out, "The CSV to write, or - for standard output");
  for (const char* name : {"MODEL", "DATA", "--out"}) command.require(name);
  command.flag("--embeddings", settings->embeddings,
               "Add the vector that the model's head reads, a column for each value");
  command.number("--batch-size", settings->batch_size, {1, 1 << 20}, "Graphs or neighbourhoods in a pass");
  settings->device.declare(command);
  settings->device.declare_cache(command);
  command.example("graft predict runs/assay candidates.csv --out predictions.csv");
  command.on_run([settings] { run_predict(*settings); });
}

}  // namespace graft::cli
