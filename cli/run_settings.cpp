#include "cli/run_settings.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "cli/console.hpp"
#include "engine/names.hpp"

namespace graft::cli {
namespace {

constexpr int kConfigFormat = 1;

struct SizeOption {
  const char *flag, *key, *help;
  int ModelSize::* member;
  int most;
};
constexpr SizeOption kSizeOptions[]{
    {"--layers", "layers", "Blocks (default: the scale's)", &ModelSize::layers, kMaxLayers},
    {"--width", "width", "Of a node's state (default: the scale's)", &ModelSize::width, kMaxWidth},
    {"--heads", "heads", "Of attention (default: the scale's)", &ModelSize::heads, kMaxWidth},
    {"--head-width", "head_width", "Of one head (default: the scale's)", &ModelSize::head_width,
     kMaxHeadWidth},
    {"--ffn-width", "ffn_width", "Of the FFN's hidden layer (default: the scale's)", &ModelSize::ffn_width,
     kMaxWidth}};

std::string default_readout(Task task) { return task == Task::regression ? "sum" : "mean"; }
std::string default_loss(Task task) { return std::string(task == Task::regression ? "mse" : name_of(task)); }

// A config is fully resolved, so a flag also displaces the defaults that followed from its old value.
void drop_displaced(const Command& command, DataSettings& data, Json& values) {
  const auto drop_default = [&](const char* key, const Json& implied) {
    if (values[key] == implied) values.erase(key);
  };
  if (command.given("--arch") && values.contains("arch")) {
    const ModelSize implied = size_of(parse_architecture(values["arch"].get<std::string>()).scale());
    for (const SizeOption& option : kSizeOptions) drop_default(option.key, implied.*option.member);
  }
  const bool other_targets = command.given("--target") && values["target"] != Json(data.targets);
  if ((other_targets || command.given("--task")) && values["task"].is_string()) {
    const Task task = from_name<Task>(values["task"].get<std::string>());
    drop_default("loss", default_loss(task));
    drop_default("readout", default_readout(task));
    values.erase("task");
  }
  if (command.given("DATA") && values["smiles_column"].is_string()) {
    data.preferred_smiles_column = values["smiles_column"];
    values.erase("smiles_column");
  }
  if (command.given("--epochs")) values.erase("steps");
}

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
    drop_displaced(command, settings.data, values);
    command.fill_from(values);
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{}: not a JSON object of options: {}", config, error.what()));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", config, error.what()));
  }
}

}  // namespace

void RunSettings::declare(Command& command) {
  data.declare(command);
  command.text("--out", out, "The folder for the model and the results");
  command.require("--out");
  command.flag("--overwrite", overwrite, "Replace an earlier run in that folder");
  command.text("--config", config, "A run's config.json; other options take precedence");
  command.choice("--split", split, names_of(SplitKind{}), "How to make the 80/10/10 split");
  command.number("--seed", seed, {0, 1e15}, "Of the split, the weights and every draw");
  command.number("--repeat", repeat, {1, 1000}, "Run this many seeds, and report their mean");
  device.declare(command);
  device.declare_precision(command);

  command.heading("Model");
  for (const SizeOption& option : kSizeOptions) {
    command.number(option.flag, size.*option.member, {1, static_cast<double>(option.most)}, option.help);
  }
  command.choice("--readout", readout, {"mean", "sum"}, "Default: sum for regression, otherwise mean");
  command.number("--mask-hops", mask_hops, {0, kFarthest - 1}, "How far a node sees under attn=mask");
  command.number("--dropout", dropout, {0, 0.99}, "One rate, or three: attention,FFN,GNN");

  command.heading("Optimizer");
  command.choice("--optimizer", method, {"adamw", "adam", "zo", "szo"}, "zo and szo use forward passes only");
  command.choice("--loss", loss, names_of(LossKind{}), "Default: the task's; mse for regression");
  command.number("--lr", schedule.learning_rate, {0, 1e38}, "The peak learning rate");
  command.number("--warmup", schedule.warmup, {0, 1}, "The share of the steps over which it rises");
  command.number("--weight-decay", optimizer.weight_decay, {0, 1e3}, "AdamW's");
  command.number("--queries", optimizer.queries, {1, 1e6}, "zo, szo: directions in one estimate");
  command.number("--probe-size", schedule.probe_size, {1e-7, 1e3}, "zo, szo: the length of a probe");
  command.number("--probe-chunk", optimizer.probe_chunk, {2, 1024},
                 "zo, szo: probes evaluated together; even (default: by device)");
  command.number("--radius", optimizer.radius, {0, 1e3}, "szo: the length of the ascent");
  command.number("--batch-size", schedule.batch_size, {1, 1 << 20}, "Graphs in a step");
  command.number("--steps", schedule.steps, {1, 4e9}, "In place of --epochs");
}

void RunSettings::complete(Command& command, const char* section) {
  if (command.given("--epochs") && command.given("--steps"))
    throw InputError("give --epochs or --steps, not both");
  std::vector<std::string> typed{"--queries", "--probe-size", "--probe-chunk", "--radius"};
  std::erase_if(typed, [&](const std::string& flag) { return !command.given(flag); });
  if (!config.empty()) load_config(command, *this, section);

  if (dropout.size() == 1) dropout.resize(3, dropout[0]);
  if (dropout.size() != 3) throw InputError("--dropout takes one rate, or three: attention,FFN,GNN");
  if (method == "adam") method = "adamw";
  optimizer.method = from_name<Method>(method);
  for (const std::string& flag : typed) {
    if (optimizer.backpropagates() || (flag == "--radius" && optimizer.method != Method::szo))
      note(fmt::format("{} has no effect with --optimizer {}", flag, method));
  }
}

void RunSettings::resolve(Task task) {
  const bool regression = task == Task::regression;
  data.path = std::filesystem::absolute(data.path).lexically_normal();
  if (readout.empty()) readout = default_readout(task);
  if (loss.empty()) loss = default_loss(task);
  if (regression ? loss != "mse" && loss != "mae" : loss != name_of(task)) {
    throw InputError(fmt::format("--loss {} does not suit a {} task", loss, name_of(task)));
  }
  optimizer.probe_chunk = device.probe_chunk(optimizer.probe_chunk);
}

ModelConfig RunSettings::sized(const Architecture& architecture) const {
  ModelConfig model{
      .architecture = architecture, .size = size_of(architecture.scale()), .mask_hops = mask_hops};
  for (const SizeOption& option : kSizeOptions) {
    if (size.*option.member > 0) model.size.*option.member = size.*option.member;
  }
  check(model);
  return model;
}

TrainingJob RunSettings::job(const Architecture& architecture, int64_t run_seed) const {
  ModelConfig model = sized(architecture);
  model.readout = from_name<Readout>(readout);
  return {model,
          {.loss = from_name<LossKind>(loss),
           .dropout = {dropout[0], dropout[1], dropout[2]},
           .optimizer = optimizer,
           .seed = static_cast<uint64_t>(run_seed),
           .precision = from_name<Precision>(device.precision)},
          schedule};
}

Json config_of(const Command& command) {
  Json config{{"format_version", kConfigFormat}};
  config.update(command.values());
  for (const char* key : {"out", "config"}) config.erase(key);
  return config;
}

void set_model(Json& config, const ModelConfig& model) {
  config["arch"] = to_string(model.architecture);
  for (const SizeOption& option : kSizeOptions) config[option.key] = model.size.*option.member;
}

}  // namespace graft::cli
