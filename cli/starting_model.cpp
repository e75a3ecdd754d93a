#include "cli/starting_model.hpp"

#include <fmt/format.h>

#include "cli/console.hpp"
#include "engine/fine_tuning.hpp"
#include "engine/names.hpp"

namespace graft::cli {

void adopt_model(const Command& command, const Checkpoint& start, const NamedModel& chosen,
                 RunSettings& settings) {
  const ModelConfig& model = start.config;
  if (chosen.architecture != model.architecture || chosen.plain != model.plain) {
    throw InputError(fmt::format("the model of --init is {}; leave out --arch and --model",
                                 to_string(model.architecture)));
  }
  for (const SizeOption& option : size_options()) {
    const int own = model.size.*option.member;
    if (int& size = settings.size.*option.member; size == 0 || size == own) {
      size = own;
    } else {
      throw InputError(fmt::format("the model of --init has {} {}; leave that option out", option.flag, own));
    }
  }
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
  const WeightSet::Run last = trained_weights(optimizer, layout).runs().back();
  if (last.first + last.size <= layout.tensors().rbegin()[1].offset)
    throw InputError("the new last layer would stay random; let head2 train");
}

}  // namespace graft::cli
