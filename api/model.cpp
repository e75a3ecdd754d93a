#include "graft/model.hpp"

#include "api/handles.hpp"
#include "api/option_values.hpp"
#include "data/prediction_file.hpp"

namespace graft::engine {
namespace {

// The model's predictions or, if it `embeds`, its embeddings.
Table run_model(const Checkpoint& checkpoint, const graft::Dataset& dataset, const Options& options,
                bool embeds) {
  Command command("prediction");
  DeviceSettings device;
  int batch_size = kPredictionBatchSize;
  command.number("--batch-size", batch_size, {1, 1 << 20}, "Graphs or neighbourhoods in a pass");
  device.declare(command);
  device.declare_cache(command);
  set_options(options, command);

  check_coding(dataset, checkpoint);
  if (dataset.level != checkpoint.level)
    throw InputError(
        "the model scores other things than this data has labels for; read it with the model, and without "
        "labels");
  const Notes unheard = [](std::string_view) {};
  const std::unique_ptr<Backend> backend = open_device(device, unheard);
  Table table{
      predicted_columns(checkpoint.labels.task, checkpoint.labels.targets),
      TrainedModel(*backend, checkpoint, dataset.graphs, batch_size, device.encoding_options(unheard), embeds)
          .predict_all()};
  if (!std::ranges::all_of(table.values, [](double value) { return std::isfinite(value); }))
    throw Diverged("the model's outputs are not all finite");
  if (!embeds) return table;
  const size_t predicted = table.columns.size();
  table.columns = embedding_columns(checkpoint.config.embedding_width());
  size_t kept = 0;
  for (size_t at = 0; at < table.values.size(); ++at) {
    if (at % (predicted + table.columns.size()) >= predicted) table.values[kept++] = table.values[at];
  }
  table.values.resize(kept);
  return table;
}

}  // namespace

void check_coding(const graft::Dataset& dataset, const Checkpoint& checkpoint) {
  if (dataset.graphs.schema() != checkpoint.config.schema || dataset.features != checkpoint.features)
    throw InputError(
        "the data's features are not coded as the model's are; read it with Dataset(source, model)");
}

Model Model::load(const std::filesystem::path& path) {
  return Access::model(load_checkpoint(checkpoint_path(path)));
}

void Model::save(const std::filesystem::path& file) const { save_checkpoint(file, *state_); }

std::string Model::architecture() const { return to_string(state_->config); }

int64_t Model::parameters() const { return std::ssize(state_->weights); }

Table Model::predict(const Dataset& data, const Options& options) const {
  return run_model(*state_, *Access::state(data).data, options, false);
}

Table Model::embed(const Dataset& data, const Options& options) const {
  return run_model(*state_, *Access::state(data).data, options, true);
}

}  // namespace graft::engine
