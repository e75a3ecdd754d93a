#include "engine/checkpoint.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "data/input_error.hpp"
#include "data/molecule_features.hpp"
#include "engine/model.hpp"
#include "engine/names.hpp"
#include "engine/safetensors.hpp"

namespace graft {
namespace {

using nlohmann::json;

constexpr int kLatestFormat = 4;
constexpr const char* kDescriptionKey = "graft";

json describe(const std::vector<Category>& categories) {
  json text = json::array();
  for (const auto& [name, values] : categories) text.push_back({{"name", name}, {"values", values}});
  return text;
}

std::vector<Category> categories_in(const json& text, const std::vector<int>& vocab) {
  std::vector<Category> categories;
  for (const json& category : text) categories.push_back({category.at("name"), category.at("values")});
  const auto size_of = [](const Category& category) { return std::ssize(category.values) + 1; };
  if (!categories.empty() && !std::ranges::equal(categories, vocab, {}, size_of))
    throw InputError("its categories do not fit its embeddings");
  return categories;
}

// Format 1 holds a Transformer that scores molecules. Format 2 adds these keys.
json second_format(const Checkpoint& checkpoint) {
  const FeatureSpace& features = checkpoint.features;
  json real_columns = json::array();
  for (const auto& [name, mean, scale] : features.real_columns)
    real_columns.push_back({{"name", name}, {"mean", mean}, {"scale", scale}});
  return {{"format_version", 2},
          {"level", name_of(checkpoint.level)},
          {"plain", checkpoint.config.plain},
          {"depth", checkpoint.config.sampling.depth},
          {"fanout", checkpoint.config.sampling.fanout},
          {"sparse", checkpoint.config.schema.sparse},
          {"directed", features.directed},
          {"node_categories", describe(features.node_categories)},
          {"edge_categories", describe(features.edge_categories)},
          {"id_column", features.id_column},
          {"real_columns", real_columns}};
}

void read_second_format(const json& text, Checkpoint& checkpoint) {
  ModelConfig& config = checkpoint.config;
  checkpoint.level = from_name<Level>(text.at("level").get<std::string>());
  config.plain = text.at("plain");
  config.sampling = {text.at("depth"), text.at("fanout")};
  config.schema.sparse = text.at("sparse");
  FeatureSpace& features = checkpoint.features;
  features.node_categories = categories_in(text.at("node_categories"), config.schema.node_vocab);
  features.edge_categories = categories_in(text.at("edge_categories"), config.schema.edge_vocab);
  features.directed = text.at("directed");
  features.id_column = text.at("id_column");
  for (const json& column : text.at("real_columns")) {
    features.real_columns.push_back({column.at("name"), column.at("mean"), column.at("scale")});
    if (features.real_columns.back().scale <= 0) throw InputError("a feature's scale is not positive");
  }
  if (!features.real_columns.empty() && std::ssize(features.real_columns) != config.schema.node_dense)
    throw InputError("its real columns do not fit its weights");
}

json describe(const Checkpoint& checkpoint) {
  const auto& [config, labels, smiles_column, weights, level, features] = checkpoint;
  json targets = json::array();
  for (size_t i = 0; i < labels.targets.size(); ++i) {
    targets.push_back({{"name", labels.targets[i].name},
                       {"classes", labels.targets[i].classes},
                       {"mean", labels.scaling[i].mean},
                       {"scale", labels.scaling[i].scale}});
  }
  json text{{"format_version", 1},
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
  if (config.plain || level != Level::graph || config.schema != molecule_schema() || features.directed ||
      !features.node_categories.empty() || config.top_k > 0) {
    text.update(second_format(checkpoint));
  }
  if (config.top_k > 0) text.update({{"format_version", 3}, {"top_k", config.top_k}});
  if (config.backbone != Backbone::transformer) {
    text.update({{"format_version", 4},
                 {"top_k", 0},
                 {"backbone", name_of(config.backbone)},
                 {"head_layers", config.compt.head_layers},
                 {"distance_kernel", name_of(config.compt.kernel)},
                 {"norm", name_of(config.compt.norm)}});
  }
  return text;
}

Checkpoint described_by(const json& text) {
  const int version = text.at("format_version");
  if (version < 1 || version > kLatestFormat) {
    throw InputError(fmt::format("its format is version {}, and this graft reads 1 to {}; upgrade graft",
                                 version, kLatestFormat));
  }
  LabelSpace labels{.task = from_name<Task>(text.at("task").get<std::string>())};
  for (const json& target : text.at("targets")) {
    labels.targets.push_back({target.at("name"), target.at("classes")});
    labels.scaling.push_back({target.at("mean"), target.at("scale")});
    if (labels.task == Task::binary && labels.targets.back().classes.size() != 2)
      throw InputError("a binary target has two classes");
  }
  if (labels.task == Task::multiclass && labels.targets.size() != 1)
    throw InputError("multiclass has one target");
  // Field by field: GCC 12 frees a nested aggregate twice if a later initialiser throws.
  Checkpoint checkpoint;
  ModelConfig& config = checkpoint.config;
  config.architecture = parse_architecture(text.at("arch").get<std::string>());
  config.size = {text.at("layers"), text.at("width"), text.at("heads"), text.at("head_width"),
                 text.at("ffn_width")};
  config.readout = from_name<Readout>(text.at("readout").get<std::string>());
  config.mask_hops = text.at("mask_hops");
  text.at("node_vocab").get_to(config.schema.node_vocab);
  text.at("edge_vocab").get_to(config.schema.edge_vocab);
  config.schema.node_dense = text.at("node_dense");
  config.outputs = labels.outputs();
  checkpoint.labels = labels;
  checkpoint.smiles_column = text.at("smiles_column");
  if (version >= 2) read_second_format(text, checkpoint);
  if (version >= 3) config.top_k = text.at("top_k");
  if (version >= 4) {
    config.backbone = from_name<Backbone>(text.at("backbone"));
    config.compt = {text.at("head_layers"), from_name<DistanceKernel>(text.at("distance_kernel")),
                    from_name<Norm>(text.at("norm"))};
  }
  if (!suits(checkpoint.config.readout, checkpoint.level))
    throw InputError("its readout does not suit its level");
  return checkpoint;
}

}  // namespace

void save_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint) {
  write_safetensors(
      path, parameters_of(checkpoint.config), checkpoint.weights,
      {{kDescriptionKey, describe(checkpoint).dump(-1, ' ', false, json::error_handler_t::replace)}});
}

std::filesystem::path checkpoint_path(const std::filesystem::path& model) {
  return std::filesystem::is_directory(model) ? model / "model.safetensors" : model;
}

Checkpoint load_checkpoint(const std::filesystem::path& path) {
  const SafetensorsFile file(path);
  const std::string& metadata = file.metadata(kDescriptionKey);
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

}  // namespace graft
