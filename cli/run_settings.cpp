#include "cli/run_settings.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "engine/names.hpp"

namespace graft::cli {
namespace {

constexpr int kConfigFormat = 1;
constexpr int kGpuProbeChunk = 16;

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

// A config is fully resolved, so a flag must also displace the values that followed from its old one.
void drop_displaced(const Command& command, Json& values) {
  const auto drop = [&](bool displaced, std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
      if (displaced) values.erase(key);
    }
  };
  if (command.given("--arch") && values.contains("arch")) {
    const ModelSize implied = size_of(parse_architecture(values["arch"].get<std::string>()).scale());
    for (const SizeOption& option : kSizeOptions)
      drop(values[option.key] == implied.*option.member, {option.key});
  }
  drop(command.given("--target") || command.given("--task"), {"task", "loss", "readout"});
  drop(command.given("DATA"), {"smiles_column"});
  drop(command.given("--epochs"), {"steps"});
}

}  // namespace

void RunSettings::declare(Command& command) {
  data.declare(command);
  command.text("--out", out, "The folder for the model and the results");
  command.require("--out");
  command.flag("--overwrite", overwrite, "Replace a finished run in that folder");
  command.text("--config", config, "A run's config.json; other options take precedence");
  command.choice("--split", split, names_of(SplitKind{}), "How to make the 80/10/10 split");
  command.number("--seed", seed, {0, 1e15}, "Of the split, the weights and every draw");
  command.number("--repeat", repeat, {1, 1000}, "Run this many seeds, and report their mean");
  device.declare(command);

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

void RunSettings::load_config(Command& command, const std::string& section) const {
  if (command.given("--epochs") && command.given("--steps"))
    throw InputError("give --epochs or --steps, not both");
  if (config.empty()) return;
  std::ifstream file(config);
  try {
    if (!file) throw InputError(std::generic_category().message(errno));
    if (std::filesystem::is_directory(config)) throw InputError("it is a folder; name its config.json");
    Json values = Json::parse(file);
    if (values.contains(section)) values = Json(values[section]);
    if (values.value("format_version", kConfigFormat) != kConfigFormat)
      throw InputError("it is from a later graft");
    for (const char* key : {"format_version", "search"}) values.erase(key);
    drop_displaced(command, values);
    command.fill_from(values);
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{}: not a JSON object of options: {}", config, error.what()));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", config, error.what()));
  }
}

void RunSettings::resolve(Task task) {
  const bool regression = task == Task::regression;
  data.path = std::filesystem::absolute(data.path).lexically_normal();
  if (readout.empty()) readout = regression ? "sum" : "mean";
  if (loss.empty()) loss = regression ? "mse" : name_of(task);
  if (regression ? loss != "mse" && loss != "mae" : loss != name_of(task)) {
    throw InputError(fmt::format("--loss {} does not suit a {} task", loss, name_of(task)));
  }
  if (dropout.size() == 1) dropout.resize(3, dropout[0]);
  if (dropout.size() != 3) throw InputError("--dropout takes one rate, or three: attention,FFN,GNN");
  if (method == "adam") method = "adamw";
  optimizer.method = from_name<Method>(method);
  // A CPU thread takes whole probes, and more of them would only crowd its cache.
  if (optimizer.probe_chunk == 0)
    optimizer.probe_chunk = device.kind == "cuda" ? kGpuProbeChunk : (device.threads + 1) / 2 * 2;
  if (optimizer.probe_chunk % 2 != 0)
    throw InputError("--probe-chunk must be even, since probes come in pairs");
}

TrainingJob RunSettings::job(const Architecture& architecture, int64_t run_seed) const {
  ModelConfig model{architecture, size_of(architecture.scale()), from_name<Readout>(readout), mask_hops};
  for (const SizeOption& option : kSizeOptions) {
    if (size.*option.member > 0) model.size.*option.member = size.*option.member;
  }
  check(model);
  return {model,
          {from_name<LossKind>(loss),
           {dropout[0], dropout[1], dropout[2]},
           optimizer,
           static_cast<uint64_t>(run_seed)},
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
