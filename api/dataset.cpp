#include "graft/dataset.hpp"

#include <fmt/core.h>

#include "api/handles.hpp"
#include "api/memory_source.hpp"
#include "api/option_values.hpp"
#include "data/formats/given_split.hpp"
#include "data/read_dataset.hpp"
#include "data/split_checks.hpp"
#include "engine/named_models.hpp"
#include "options/data_settings.hpp"

namespace graft::engine {
namespace {

struct SourceSettings {
  SourceSettings(const Source& source, const Checkpoint* model, const Options& options) {
    const auto* path = std::get_if<std::filesystem::path>(&source);
    std::string named;
    Command command("this dataset");
    data.declare_labels(command);
    if (path) data.declare_graphs(command);
    if (path) data.declare_columns(command);
    if (std::holds_alternative<std::vector<Molecule>>(source))
      command.flag("--skip", skips, "Leave out the molecules that cannot be used");
    if (model) command.flag("--labels", labelled, "Read the labels too");
    if (!model) command.choice("--model", named, model_names(), "Whose features the molecules are given");
    device.declare_threads(command);
    set_options(options, command);

    data.path = path ? path->string() : "memory";
    if (!named.empty()) data.molecule_features = features_of(named_model(named, true).backbone);
    if (model) data.read_as_for(*model);
  }

  ReadOptions read_options() const {
    ReadOptions options = data.options(device.threads);
    options.labelled = labelled || !options.targets.empty() || options.task;
    return options;
  }

  DataSettings data;
  DeviceSettings device;
  bool skips = false, labelled = false;
};

void check_example(const graft::Dataset& data, int example) {
  if (example < 0 || example >= data.examples())
    throw InputError(fmt::format("there is no example {}; they are 0 to {}", example, data.examples() - 1));
}

graft::Dataset read_source(const Source& source, const ReadOptions& options, bool skips) {
  if (const auto* path = std::get_if<std::filesystem::path>(&source)) return read_dataset(*path, options);
  if (const auto* molecules = std::get_if<std::vector<Molecule>>(&source))
    return dataset_of(*molecules, options, skips);
  if (options.molecule_features != MoleculeFeatures::ogb)
    throw InputError("GROVER and CoMPT make their features from SMILES, and these are graphs");
  return dataset_of(std::get<std::vector<Graph>>(source), options);
}

template <typename State>
std::shared_ptr<const State> loaded(const Source& source, const Checkpoint* model, const Options& options) {
  const SourceSettings settings(source, model, options);
  const ReadOptions reading = settings.read_options();
  auto data = std::make_shared<graft::Dataset>(read_source(source, reading, settings.skips));
  // One graph can stand for a set of them.
  const bool is_lone = model && model->level == Level::nodes_of_graphs && data->level == Level::node &&
                       data->given_splits.empty();
  if (is_lone || (model && !reading.reads_labels())) data->set_level(model->level);
  return std::make_shared<State>(State{std::move(data), reading.molecule_features});
}

}  // namespace

Dataset::Dataset(const Source& source, const Options& options)
    : state_(loaded<State>(source, nullptr, options)) {}

Dataset::Dataset(const Source& source, const Model& model, const Options& options)
    : state_(loaded<State>(source, &Access::checkpoint(model), options)) {}

Dataset Dataset::with_split(const Split& split) const {
  GivenSplit given(size());
  for (int part = 0; const std::vector<int>* examples : {&split.train, &split.valid, &split.test}) {
    if (examples->empty()) throw InputError("each of a split's three parts needs an example");
    for (const int example : *examples) {
      check_example(*state_->data, example);
      if (!given.add(part, example))
        throw InputError(fmt::format("example {} is in two parts of the split", example));
    }
    ++part;
  }
  State state{state_->data, state_->features, given.finish()};
  check_parts(*state.data, SplitKind::given, *state.split);
  Dataset result = *this;
  result.state_ = std::make_shared<State>(std::move(state));
  return result;
}

int Dataset::size() const { return state_->data->examples(); }

std::string Dataset::id(int example) const {
  const graft::Dataset& data = *state_->data;
  check_example(data, example);
  return data.is_of_smiles() ? std::to_string(data.lines[example]) : data.id_of(example);
}

std::vector<Dataset::Skipped> Dataset::skipped() const {
  std::vector<Skipped> rows;
  for (const auto& [line, reason] : state_->data->skipped) rows.push_back({line, reason});
  return rows;
}

const std::vector<std::string>& Dataset::notes() const { return state_->data->notes; }

}  // namespace graft::engine
