#include "engine/checkpoint.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "data/input_error.hpp"
#include "engine/names.hpp"
#include "engine/runner.hpp"
#include "engine/safetensors.hpp"

namespace graft {
namespace {

using nlohmann::json;

constexpr int kFormatVersion = 1;
constexpr const char* kMetadataKey = "graft";

json describe(const Checkpoint& checkpoint) {
  const auto& [config, labels, smiles_column, weights] = checkpoint;
  json targets = json::array();
  for (size_t i = 0; i < labels.targets.size(); ++i) {
    targets.push_back({{"name", labels.targets[i].name},
                       {"classes", labels.targets[i].classes},
                       {"mean", labels.scaling[i].mean},
                       {"scale", labels.scaling[i].scale}});
  }
  return {{"format_version", kFormatVersion},
          {"arch", to_string(config.architecture)},
          {"layers", config.size.layers},
          {"width", config.size.width},
          {"heads", config.size.heads},
          {"head_width", config.size.head_width},
          {"ffn_width", config.size.ffn_width},
          {"readout", name_of(config.readout)},
          {"mask_hops", config.mask_hops},
          {"node_vocab", config.schema.node_vocab},
          {"node_dense", config.schema.node_dense},
          {"edge_vocab", config.schema.edge_vocab},
          {"task", name_of(labels.task)},
          {"targets", targets},
          {"smiles_column", smiles_column}};
}

Checkpoint described_by(const json& text) {
  if (const int version = text.at("format_version"); version != kFormatVersion) {
    throw InputError(fmt::format("its format is version {}, and this graft reads version {}; upgrade graft",
                                 version, kFormatVersion));
  }
  LabelSpace labels{.task = from_name<Task>(text.at("task").get<std::string>())};
  for (const json& target : text.at("targets")) {
    labels.targets.push_back({target.at("name"), target.at("classes")});
    labels.scaling.push_back({target.at("mean"), target.at("scale")});
  }
  if (labels.task == Task::multiclass && labels.targets.size() != 1)
    throw InputError("multiclass has one target");
  return {.config = {.architecture = parse_architecture(text.at("arch").get<std::string>()),
                     .size = {text.at("layers"), text.at("width"), text.at("heads"), text.at("head_width"),
                              text.at("ffn_width")},
                     .readout = from_name<Readout>(text.at("readout").get<std::string>()),
                     .mask_hops = text.at("mask_hops"),
                     .schema = {text.at("node_vocab"), text.at("node_dense"), text.at("edge_vocab")},
                     .outputs = labels.outputs()},
          .labels = labels,
          .smiles_column = text.at("smiles_column")};
}

}  // namespace

void save_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint) {
  write_safetensors(path, parameters_of(checkpoint.config), checkpoint.weights,
                    {{kMetadataKey, describe(checkpoint).dump()}});
}

Checkpoint load_checkpoint(const std::filesystem::path& path) {
  const SafetensorsFile file(path);
  const std::string& metadata = file.metadata(kMetadataKey);
  Checkpoint checkpoint;
  try {
    checkpoint = described_by(json::parse(metadata));
    check(checkpoint.config);
  } catch (const json::exception& error) {
    file.refuse(fmt::format("its metadata is damaged: {}", error.what()));
  } catch (const InputError& error) {
    file.refuse(error.what());
  }
  checkpoint.weights = file.flat(parameters_of(checkpoint.config));
  return checkpoint;
}

std::vector<double> predict(Backend& backend, const Checkpoint& checkpoint, const GraphSet& graphs,
                            int batch_size, int threads) {
  if (checkpoint.config.readout == Readout::node)
    throw InputError("the model scores nodes, not whole graphs");
  NodeEncodings encodings;
  add_encodings(graphs, encodings_of(checkpoint.config.architecture), threads, encodings);
  Runner runner(backend, checkpoint.config, {&graphs, &encodings}, batch_size);
  runner.set_weights(checkpoint.weights);
  std::vector<int> all(graphs.size());
  std::iota(all.begin(), all.end(), 0);
  return checkpoint.labels.decode(runner.outputs(all));
}

}  // namespace graft
