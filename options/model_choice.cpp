#include "options/model_choice.hpp"

#include <fmt/format.h>

#include "engine/fine_tuning.hpp"
#include "engine/names.hpp"

namespace graft {
namespace {

// Throws InputError for an option that asks for another model.
void adopt_model(const Command& command, const Checkpoint& start, const NamedModel& chosen,
                 JobSettings& settings) {
  const ModelConfig& model = start.config;
  if (chosen != NamedModel{model.architecture, model.plain, model.backbone}) {
    throw InputError(
        fmt::format("the model of --init is {}; leave out --arch and --model", to_string(model)));
  }
  for (const SizeOption& option : size_options()) {
    const int own = model.size.*option.member;
    if (int& size = settings.size.*option.member; size == 0 || size == own) {
      size = own;
    } else {
      throw InputError(fmt::format("the model of --init has {} {}; leave that option out", option.flag, own));
    }
  }
  if (model.backbone == Backbone::compt) settings.backbone.adopt(model.compt);
  // The rest have no weights of their own, and so may change.
  if (!command.given("--mask-hops")) settings.mask_hops = model.mask_hops;
  if (!command.given("--top-k")) settings.top_k = model.top_k;
  settings.data.read_as_for(start);
}

// The checkpoint's readout and sampling, where they suit the data and no option sets them.
void adopt_readout(const Checkpoint& start, const Dataset& dataset, JobSettings& settings) {
  const ModelConfig& model = start.config;
  Sampling& sampling = settings.sampling;
  const bool samples = sampling.depth > 0 || sampling.fanout > 0;
  if (settings.readout.empty() && !samples && suits(model.readout, dataset.level))
    settings.readout = name_of(model.readout);
  if (model.readout != Readout::root || dataset.level != Level::node || settings.readout == "node") return;
  if (sampling.depth == 0) sampling.depth = model.sampling.depth;
  if (sampling.fanout == 0) sampling.fanout = model.sampling.fanout;
}

// Says what becomes of the last layer. Throws InputError where a new one would never be trained.
void explain_start(const Checkpoint& start, const Dataset& dataset, const JobSettings& settings,
                   const Notes& note) {
  if (predicts_the_same(start, dataset)) return note("every weight starts from the model of --init");
  note("the model of --init predicts other targets or classes, so its last layer, head2, starts anew");
  const OptimizerOptions& optimizer = settings.optimizer.options;
  const ParameterLayout layout = parameters_of(start.config);
  const WeightSet trained = trained_weights(optimizer, layout);
  for (const auto& tensor : layout.tensors()) {
    if (tensor.name.starts_with("head2.") && tensor.name.ends_with(".weight") &&
        !trained.has_any(tensor.offset, tensor.offset + tensor.size))
      throw InputError("the new last layer would stay random; let head2 train");
  }
}

}  // namespace

void ModelChoice::declare(Command& command, JobSettings& settings) {
  command.number("--epochs", settings.schedule.epochs, kEpochBounds, "Passes over the training part");
  command.number("--patience", settings.schedule.patience, {0, kEpochBounds.most},
                 "Stop after this many epochs without a better score; 0 for never");
  command.heading("Model");
  command.text("--arch", architecture,
               "Genes; those left out are the model's, or by default " + to_string(Architecture{}));
  command.choice(
      "--model", model, model_names(),
      "A published model, or a plain GNN; grover and compt bring their own defaults (default: none)");
  settings.backbone.declare(command);
}

NamedModel ModelChoice::chosen(bool has_edge_features) const {
  const NamedModel unnamed =
      start ? NamedModel{start->config.architecture, start->config.plain, start->config.backbone}
            : NamedModel{};
  const NamedModel base = model.empty() ? unnamed : named_model(model, has_edge_features);
  return {parse_architecture(architecture, base.architecture), base.plain, base.backbone};
}

void ModelChoice::settle(const Command& command, JobSettings& settings) const {
  settings.fine_tunes = start != nullptr;
  if (start) adopt_model(command, *start, chosen(!start->config.schema.edge_vocab.empty()), settings);
  const NamedModel early = chosen(true);
  settings.backbone.kind = early.backbone;
  apply_backbone_defaults(command, settings);
  // This refuses bad sizes before the data is read; no task's defaults would mend them.
  JobSettings assumed = settings;
  resolve_backbone(Task::binary, assumed);
  assumed.sized(early.architecture, early.plain);
}

TrainingJob ModelChoice::job(const JobSettings& settings, const Dataset& dataset, int64_t seed) const {
  const NamedModel named = chosen(!dataset.graphs.schema().edge_vocab.empty());
  TrainingJob job = settings.job(named.architecture, seed, named.plain);
  job.start = start;
  return job;
}

void resolve_from(const Checkpoint* start, const Dataset& dataset, JobSettings& settings, const Notes& note) {
  if (start) adopt_readout(*start, dataset, settings);
  settings.resolve(dataset, note);
  if (start) explain_start(*start, dataset, settings, note);
}

}  // namespace graft
