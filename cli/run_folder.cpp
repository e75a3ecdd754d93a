#include "cli/run_folder.hpp"

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <unordered_set>

#include "data/atomic_file.hpp"
#include "data/csv.hpp"
#include "data/input_error.hpp"

namespace graft::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char *kResult = "result.json", *kModel = "model.safetensors", *kConfig = "config.json";
constexpr const char *kHistory = "history.csv", *kSplit = "split.csv", *kTrials = "trials.jsonl";
constexpr const char* kRunFiles[]{kResult, kModel, kConfig, kHistory, kSplit, kTrials};
constexpr const char* kPendingSuffix = ".new";
constexpr std::string_view kSeedPrefix = "seed-";

fs::path seed_folder(const fs::path& root, int64_t seed) {
  return root / fmt::format("{}{}", kSeedPrefix, seed);
}

// Such a folder holds what a later seed of a run wrote, and no finished run of its own.
bool is_seed_folder(const fs::path& folder) {
  const std::string name = folder.filename();
  return name.starts_with(kSeedPrefix) && name.size() > kSeedPrefix.size() &&
         name.find_first_not_of("0123456789", kSeedPrefix.size()) == std::string::npos &&
         !fs::exists(folder / kResult);
}

// result.json comes first, so that it is the first to go.
std::vector<fs::path> run_files_in(const fs::path& root) {
  std::vector<fs::path> folders{root}, files;
  if (!fs::is_directory(root)) return files;
  for (const fs::path& entry : fs::directory_iterator(root)) {
    if (is_seed_folder(entry)) folders.push_back(entry);
  }
  for (const fs::path& folder : folders) {
    for (const char* name : kRunFiles) {
      if (fs::exists(folder / name)) files.push_back(folder / name);
    }
  }
  return files;
}

std::string history_text(Metric metric, std::span<const EpochRecord> history) {
  std::string text =
      fmt::format("epoch,steps,learning_rate,train_loss,valid_{},seconds\n", to_string(metric));
  for (const auto& [epoch, seconds] : history) {
    const std::optional<double> valid = epoch.valid.metrics.at(metric).value;
    text += fmt::format("{},{},{:.6g},{},{},{:.3f}\n", epoch.number, epoch.steps, epoch.learning_rate,
                        epoch.loss, valid ? fmt::to_string(*valid) : "", seconds);
  }
  return text;
}

std::string split_text(const Dataset& dataset, const Split& split) {
  std::vector<const char*> parts(dataset.examples(), "unused");
  for (const int example : split.train) parts[example] = "train";
  for (const int example : split.valid) parts[example] = "valid";
  for (const int example : split.test) parts[example] = "test";
  const bool molecules = !dataset.smiles.empty() && !dataset.lines.empty();
  std::string text = molecules                      ? "line,part,smiles\n"
                     : dataset.level == Level::node ? "node,part\n"
                                                    : "graph,part\n";
  for (int example = 0; example < dataset.examples(); ++example) {
    std::vector<std::string> cells{
        molecules ? std::to_string(dataset.lines[example]) : dataset.id_of(example), parts[example]};
    if (molecules) cells.push_back(dataset.smiles[example]);
    text += csv_line(cells);
  }
  return text;
}

}  // namespace

int64_t held_out_but_trained_by(const fs::path& folder, const Dataset& dataset, const Split& split) {
  std::ifstream theirs(folder / kSplit);
  std::istringstream ours(split_text(dataset, split));
  std::string their_header, header;
  if (!std::getline(theirs, their_header) || !std::getline(ours, header) || header != their_header) return 0;
  const bool molecules = header.ends_with("smiles");
  // The part follows a line number in a row of molecules, and otherwise ends the row.
  const auto part_and_key = [&](const std::string& row) {
    const size_t cut = std::min(row.rfind(','), row.size() - 1), start = row.find(',') + 1;
    return molecules ? std::pair(row.substr(start, cut - start), row.substr(cut))
                     : std::pair(row.substr(cut + 1), row.substr(0, cut));
  };
  std::unordered_set<std::string> trained;
  int64_t rows = 0, seen = 0;
  for (std::string row; std::getline(theirs, row);) {
    if (row.empty()) continue;
    ++rows;
    if (auto [part, key] = part_and_key(row); part == "train") trained.insert(key);
  }
  for (std::string row; std::getline(ours, row);) {
    if (row.empty()) continue;
    const auto [part, key] = part_and_key(row);
    seen += (part == "valid" || part == "test") && trained.contains(key);
  }
  return molecules || rows == dataset.examples() ? seen : 0;
}

std::string json_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string json_text(const Json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json json_of(std::optional<double> value) { return value ? Json(*value) : Json(); }

RunFolder::RunFolder(const RunSettings& settings, bool writes)
    : root_(settings.out), first_seed_(settings.seed), writes_(writes) {
  if (!writes) return;
  earlier_ = run_files_in(root_);
  for (const fs::path& file : earlier_) {
    if (std::error_code absent; fs::equivalent(file, checkpoint_path(settings.init), absent))
      throw InputError(fmt::format(
          "{}: the run would replace the model that it starts from; give another --out", file.string()));
  }
  spare(std::array<fs::path, 3>{settings.data.path, settings.data.edges, settings.data.split_file});
  for (int64_t seed = first_seed_ + 1; seed < first_seed_ + settings.repeat; ++seed) {
    if (const fs::path folder = seed_folder(root_, seed); fs::exists(folder / kResult))
      throw InputError(fmt::format("{} holds a run of its own; give another --out", folder.string()));
  }
  if (!earlier_.empty() && !settings.overwrite) {
    throw InputError(fmt::format("{} exists; give --overwrite to replace that run, or another --out",
                                 earlier_.front().string()));
  }
}

void RunFolder::spare(std::span<const fs::path> data) const {
  for (const fs::path& file : earlier_) {
    for (const fs::path& input : data) {
      if (std::error_code absent; fs::equivalent(file, input, absent))
        throw InputError(
            fmt::format("{}: the run would replace its data; give another --out", file.string()));
    }
  }
}

void RunFolder::create() const {
  if (!writes_) return;
  std::error_code error;
  fs::create_directories(root_, error);
  if (error)
    throw InputError(fmt::format("{}: cannot be made a folder: {}", root_.string(), error.message()));
  const AtomicFile writable(root_ / kResult);  // fails now, and not after the training
  for (const std::string name : kRunFiles) fs::remove(root_ / (name + kPendingSuffix));  // of a failed run
}

fs::path RunFolder::file(int64_t seed, const std::string& name) const {
  const fs::path folder = seed == first_seed_ ? root_ : seed_folder(root_, seed);
  fs::create_directories(folder);
  return folder / (earlier_.empty() ? name : name + kPendingSuffix);
}

void RunFolder::replace_earlier_run() {
  for (const fs::path& file : std::exchange(earlier_, {})) {
    fs::remove(file);
    const fs::path folder = file.parent_path();
    if (fs::is_empty(folder)) fs::remove(folder);
  }
  for (const std::string name : kRunFiles) {
    const fs::path pending = root_ / (name + kPendingSuffix);
    if (fs::exists(pending)) fs::rename(pending, root_ / name);
  }
}

void RunFolder::write_seed(int64_t seed, const SeedOutput& output) {
  if (!writes_) return;
  save_checkpoint(file(seed, kModel), output.checkpoint);
  write_file(file(seed, kConfig), json_text(output.config));
  write_file(file(seed, kHistory), history_text(output.metric, output.history));
  write_file(file(seed, kSplit), split_text(output.dataset, output.split));
  if (!earlier_.empty()) replace_earlier_run();
}

void RunFolder::write_trials(int64_t seed, const std::string& lines) const {
  if (writes_) write_file(file(seed, kTrials), lines);
}

void RunFolder::write_result(const Json& result) const { write_file(root_ / kResult, json_text(result)); }

}  // namespace graft::cli
