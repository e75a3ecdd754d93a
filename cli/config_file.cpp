#include "cli/config_file.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "engine/named_models.hpp"
#include "engine/names.hpp"

namespace graft::cli {
namespace {

constexpr int kConfigFormat = 1;

// Any of the flags displaces all of the keys.
const struct {
  std::vector<const char*> flags, keys;
} kDisplacements[]{{{"--epochs"}, {"steps"}},
                   {{"--final-epochs"}, {"final_steps"}},
                   {{"--lr", "--lr-factor"}, {"lr", "lr_factor"}},
                   {{"--samples", "--budget", "--time-budget"}, {"samples", "budget"}},
                   {{"DATA"}, {"format", "edges", "split_file"}},
                   {{"--ratios"}, {"folds", "fold_seed"}},
                   {{"--folds"}, {"split", "ratios"}},
                   {{"--split-column", "--split-file"},
                    {"split", "ratios", "folds", "fold_seed", "split_column", "split_file"}},
                   {{"--depth", "--fanout"}, {"readout"}},
                   {{"--full-batch", "--readout"}, {"readout", "depth", "fanout"}}};

Backbone backbone_of(const Json& name) {
  return name.is_string() ? named_model(name.get<std::string>(), true).backbone : Backbone::transformer;
}

void drop_implied(const Json& implied, Json& values) {
  for (const auto& [key, value] : implied.items()) {
    if (values[key] == value) values.erase(key);
  }
}

void drop_method_defaults(const Command& command, const RunSettings& settings, Json& values) {
  if (!command.given("--optimizer") && !command.given("--base-optimizer") && !command.given("--objective"))
    return;
  const auto text = [&](const char* key) {
    return values[key].is_string() ? values[key].get<std::string>() : "";
  };
  const OptimizerOptions old = options_named(text("optimizer"), text("base_optimizer"), text("objective"));
  const MethodDefaults defaults = defaults_of(old, text("readout") == "sum" || !text("init").empty());
  Json implied{{"lr", defaults.learning_rate},
               {"probe_size", defaults.probe_size},
               {"radius_decay", defaults.radius_decay},
               {"queries", defaults.queries},
               {"dropout", std::vector(3, defaults.dropout)},
               {"sides", Json::array({defaults.sides})}};
  if (command.given("--optimizer") && settings.optimizer.method != "szo") {
    for (const char* key : {"estimator", "sides"}) {
      if (values[key].is_array() && values[key].size() > 1)
        values[key].erase(0);  // the estimate that was followed
    }
  }
  if (old.method == Method::sgd) implied["base_optimizer"] = "sgd";
  if (command.given("--objective")) implied["metric"] = old.goal ? text("objective") : "roc_auc";
  if (const Backbone backbone = backbone_of(values["model"]); backbone != Backbone::transformer) {
    implied.erase("dropout");
    if (old.rule() == Update::adamw) {
      implied.erase("lr");
      if (!text("task").empty()) implied.update(published_rate(backbone, from_name<Task>(text("task"))));
    }
  }
  drop_implied(implied, values);
}

// A backbone shares no default of these with another model.
void drop_backbone_defaults(const Command& command, Json& values) {
  if (!command.given("--model")) return;
  if (backbone_of(values["model"]) == backbone_of(command.values()["model"])) return;
  for (const SizeOption& option : size_options()) values.erase(option.key);
  for (const char* key :
       {"arch", "readout", "mask_hops", "top_k", "head_layers", "distance_kernel", "norm", "loss", "epochs",
        "patience", "lr", "lr_factor", "warmup", "schedule", "dropout", "weight_decay"})
    values.erase(key);
}

// A config is fully resolved, so a flag also displaces the defaults that followed from its old value.
void drop_displaced(const Command& command, RunSettings& settings, Json& values) {
  DataSettings& data = settings.data;
  if (settings.split.kind == "given" || settings.split.kind == "kfold") values.erase("ratios");
  if (!settings.split.kind.empty() && settings.split.kind != "kfold") {
    for (const char* key : {"folds", "fold_seed"}) values.erase(key);
  }
  const auto drop_default = [&](const char* key, const Json& implied) {
    if (values.contains(key) && values[key] == implied) values.erase(key);
  };
  if ((command.given("--arch") || command.given("--model")) && values["arch"].is_string()) {
    const ModelSize implied = size_of(parse_architecture(values["arch"].get<std::string>()).scale());
    for (const SizeOption& option : size_options()) drop_default(option.key, implied.*option.member);
    values.erase("arch");
  }
  const bool other_targets = command.given("--target") && values["target"] != Json(data.targets);
  const bool other_task = other_targets || command.given("--task");
  if ((other_task || !settings.init.empty()) && backbone_of(values["model"]) == Backbone::compt &&
      values["task"].is_string())
    drop_implied(compt_defaults(from_name<Task>(values["task"].get<std::string>())), values);
  if (other_task && values["task"].is_string()) {
    const Task task = from_name<Task>(values["task"].get<std::string>());
    drop_default("loss", default_loss(task));
    drop_default("readout", default_readout(task));
    for (const char* key : {"task", "metric", "class_weights"}) values.erase(key);
  }
  if (command.given("--loss") && values["loss"].is_string())
    drop_default("metric", name_of(main_metric(from_name<LossKind>(values["loss"].get<std::string>()))));
  if (command.given("--ratios")) {
    for (const char* kind : {"given", "kfold"}) drop_default("split", kind);
  }
  if (command.given("--split") || command.given("--folds") || command.given("--ratios")) {
    const bool folds_again = settings.split.kind == "kfold" || settings.split.folds > 0;
    if (folds_again || values["folds"].is_number())
      drop_default("repeat", Json(values["folds"].is_number() ? values["folds"].get<int>() : 1));
  }
  if (command.given("--full-batch") || command.given("--depth") || command.given("--fanout")) {
    const int factor = values["readout"] == "node" ? kFullBatchEpochFactor : 1;
    drop_default("epochs", settings.schedule.epochs * factor);
    drop_default("final_epochs", kDefaultEpochs * factor);
  }
  if (command.given("DATA")) {
    drop_default("split", "given");
    drop_default("readout", "root");
    drop_default("depth", Sampling{}.depth);
    drop_default("fanout", Sampling{}.fanout);
    if (values["task"].is_string())
      drop_default("readout", default_readout(from_name<Task>(values["task"].get<std::string>())));
  }
  if (command.given("DATA") && values["smiles_column"].is_string()) {
    data.preferred_smiles_column = values["smiles_column"];
    values.erase("smiles_column");
  }
  if (!settings.init.empty()) {
    for (const SizeOption& option : size_options()) values.erase(option.key);
    for (const char* key :
         {"arch", "model", "readout", "mask_hops", "top_k", "head_layers", "distance_kernel", "norm"})
      values.erase(key);
  }
  for (const auto& [flags, keys] : kDisplacements) {
    if (std::ranges::none_of(flags, [&](const char* flag) { return command.given(flag); })) continue;
    for (const char* key : keys) values.erase(key);
  }
}

}  // namespace

void load_config(Command& command, RunSettings& settings, const char* section) {
  const std::string& config = settings.config;
  std::ifstream file(config);
  try {
    if (!file) throw InputError(std::generic_category().message(errno));
    if (std::filesystem::is_directory(config)) throw InputError("it is a folder; name its config.json");
    Json values = Json::parse(file);
    if (section != nullptr && values.contains(section)) values = Json(values[section]);
    if (values.value("format_version", kConfigFormat) != kConfigFormat)
      throw InputError("it is from a later graft");
    for (const char* key : {"format_version", "search"}) values.erase(key);
    drop_backbone_defaults(command, values);
    drop_method_defaults(command, settings, values);
    drop_displaced(command, settings, values);
    command.fill_from(values);
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{}: not a JSON object of options: {}", config, error.what()));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", config, error.what()));
  }
}

Json config_of(const Command& command) {
  Json config{{"format_version", kConfigFormat}};
  config.update(command.values());
  for (const char* key : {"out", "config", "cache"}) config.erase(key);
  return config;
}

void set_model(Json& config, const ModelConfig& model) {
  config["arch"] = to_string(model.architecture);
  for (const SizeOption& option : size_options()) config[option.key] = model.size.*option.member;
  if (model.backbone == Backbone::transformer) return;
  config["model"] = name_of(model.backbone);
  config["arch"] = config["head_width"] = nullptr;
  if (model.backbone == Backbone::compt) config["ffn_width"] = nullptr;
}

}  // namespace graft::cli
