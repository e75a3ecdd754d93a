#include "cli/run_folder.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "data/atomic_file.hpp"
#include "data/csv.hpp"
#include "data/input_error.hpp"

namespace graft::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char *kResult = "result.json", *kModel = "model.safetensors", *kConfig = "config.json";
constexpr const char *kHistory = "history.csv", *kSplit = "split.csv", *kTrials = "trials.jsonl";
constexpr std::string_view kSeedPrefix = "seed-";

// Only a run's own files go, so that no two runs mix in one folder.
void remove_run(const fs::path& folder) {
  for (const char* name : {kResult, kModel, kConfig, kHistory, kSplit, kTrials}) fs::remove(folder / name);
}

// Such a folder holds what a later seed of a run wrote, and no finished run of its own.
bool is_seed_folder(const fs::directory_entry& entry) {
  return entry.is_directory() && entry.path().filename().string().starts_with(kSeedPrefix) &&
         !fs::exists(entry.path() / kResult);
}

}  // namespace

std::string json_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string json_text(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json json_of(std::optional<double> value) { return value ? Json(*value) : Json(); }

RunFolder::RunFolder(fs::path root, int64_t first_seed, bool overwrite)
    : root_(std::move(root)), first_seed_(first_seed) {
  std::error_code error;
  fs::create_directories(root_, error);
  if (error)
    throw InputError(fmt::format("{}: cannot be made a folder: {}", root_.string(), error.message()));
  if (!overwrite && (fs::exists(root_ / kResult) || fs::exists(root_ / kModel))) {
    throw InputError(fmt::format("{} already holds a run; give --overwrite to replace it, or another --out",
                                 root_.string()));
  }
  const AtomicFile writable(root_ / kResult);  // fails now, and not after the training
}

// An earlier run stays until this one has something to write.
fs::path RunFolder::file(int64_t seed, const char* name) {
  if (!std::exchange(cleared_, true)) {
    remove_run(root_);
    for (const fs::directory_entry& entry : fs::directory_iterator(root_)) {
      if (!is_seed_folder(entry)) continue;
      remove_run(entry);
      if (fs::is_empty(entry)) fs::remove(entry);
    }
  }
  const fs::path folder = seed == first_seed_ ? root_ : root_ / fmt::format("{}{}", kSeedPrefix, seed);
  fs::create_directories(folder);
  return folder / name;
}

void RunFolder::write_model(int64_t seed, const Checkpoint& checkpoint, const Json& config) {
  save_checkpoint(file(seed, kModel), checkpoint);
  write_file(file(seed, kConfig), json_text(config));
}

void RunFolder::write_history(int64_t seed, Metric metric, std::span<const EpochRecord> history) {
  std::string text =
      fmt::format("epoch,steps,learning_rate,train_loss,valid_{},seconds\n", to_string(metric));
  for (const auto& [epoch, seconds] : history) {
    const std::optional<double> valid = epoch.valid.metrics.at(metric).value;
    text += fmt::format("{},{},{:.6g},{},{},{:.3f}\n", epoch.number, epoch.steps, epoch.learning_rate,
                        epoch.loss, valid ? fmt::to_string(*valid) : "", seconds);
  }
  write_file(file(seed, kHistory), text);
}

void RunFolder::write_split(int64_t seed, const Dataset& dataset, const Split& split) {
  std::vector<const char*> parts(dataset.graphs.size(), "train");
  for (const int graph : split.valid) parts[graph] = "valid";
  for (const int graph : split.test) parts[graph] = "test";
  std::string text = "line,part,smiles\n";
  for (size_t graph = 0; graph < parts.size(); ++graph) {
    text += csv_line(
        std::array{std::to_string(dataset.lines[graph]), std::string(parts[graph]), dataset.smiles[graph]});
  }
  write_file(file(seed, kSplit), text);
}

void RunFolder::write_trials(int64_t seed, const std::string& lines) {
  write_file(file(seed, kTrials), lines);
}

void RunFolder::write_result(const Json& result) const { write_file(root_ / kResult, json_text(result)); }

}  // namespace graft::cli
