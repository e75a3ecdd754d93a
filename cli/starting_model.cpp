#include "cli/starting_model.hpp"

#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/split_file.hpp"
#include "engine/fine_tuning.hpp"
#include "engine/names.hpp"

namespace graft::cli {

void adopt_model(const Command& command, const Checkpoint& start, const NamedModel& chosen,
                 RunSettings& settings) {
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
  settings.data.trained = {model.schema, start.features};
  if (settings.data.preferred_smiles_column.empty())
    settings.data.preferred_smiles_column = start.smiles_column;
}

void adopt_readout(const Checkpoint& start, const Dataset& dataset, RunSettings& settings) {
  const ModelConfig& model = start.config;
  Sampling& sampling = settings.sampling;
  const bool samples = sampling.depth > 0 || sampling.fanout > 0;
  if (settings.readout.empty() && !samples && suits(model.readout, dataset.level))
    settings.readout = name_of(model.readout);
  if (model.readout != Readout::root || dataset.level != Level::node || settings.readout == "node") return;
  if (sampling.depth == 0) sampling.depth = model.sampling.depth;
  if (sampling.fanout == 0) sampling.fanout = model.sampling.fanout;
}

void explain_start(const Checkpoint& start, const Dataset& dataset, const RunSettings& settings) {
  if (predicts_the_same(start, dataset)) return note(settings.init + ": every weight starts from this model");
  note(settings.init + ": it predicts other targets or classes, so its last layer, head2, starts anew");
  const OptimizerOptions& optimizer = settings.optimizer.options;
  const ParameterLayout layout = parameters_of(start.config);
  const WeightSet trained = trained_weights(optimizer, layout);
  for (const auto& tensor : layout.tensors()) {
    if (tensor.name.starts_with("head2.") && tensor.name.ends_with(".weight") &&
        !trained.has_any(tensor.offset, tensor.offset + tensor.size))
      throw InputError("the new last layer would stay random; let head2 train");
  }
}

void compare_with_start(const std::string& label, const std::string& init,
                        std::optional<double> starting_score, const Scores& best, Metric metric,
                        const Dataset& dataset, const Split& split) {
  const std::optional<double> score = best.metrics.at(metric).value;
  if (score && starting_score &&
      (higher_is_better(metric) ? *score < *starting_score : *score > *starting_score))
    note(fmt::format("{}: no epoch beat the model that it started from; try a lower --lr", label));
  if (const int64_t seen = held_out_but_trained_by(checkpoint_path(init).parent_path(), dataset, split);
      seen > 0) {
    note(
        fmt::format("{}: the model of --init was trained on {} of the {} held-out examples, so these scores "
                    "may flatter it; use its --seed and --split",
                    label, seen, split.valid.size() + split.test.size()));
  }
}

}  // namespace graft::cli
