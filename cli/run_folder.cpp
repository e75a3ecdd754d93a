#include "cli/run_folder.hpp"

#include <fmt/format.h>
#include <sys/file.h>

#include "cli/split_file.hpp"
#include "data/atomic_file.hpp"
#include "data/input_error.hpp"

namespace graft::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char *kResult = "result.json", *kModel = "model.safetensors", *kConfig = "config.json";
constexpr const char *kHistory = "history.csv", *kTrials = "trials.jsonl", *kReport = "report.html";
constexpr const char* kRunFiles[]{kResult, kModel, kConfig, kHistory, kSplitFile, kTrials};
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
std::vector<fs::path> run_files_in(const fs::path& root, bool searches) {
  std::vector<fs::path> folders{root}, files;
  if (!fs::is_directory(root)) return files;
  for (const fs::path& entry : fs::directory_iterator(root)) {
    if (is_seed_folder(entry)) folders.push_back(entry);
  }
  for (const fs::path& folder : folders) {
    for (const char* name : kRunFiles) {
      if (!fs::exists(folder / name)) continue;
      // Without a search, a report is the user's. So it goes before the trials, which show whose it is.
      if (std::string_view(name) == kTrials && fs::exists(folder / kReport))
        files.push_back(folder / kReport);
      files.push_back(folder / name);
    }
    if (searches && fs::exists(folder / kReport) && !fs::exists(folder / kTrials))
      files.push_back(folder / kReport);
  }
  return files;
}

std::string history_text(Metric metric, std::span<const EpochRecord> history) {
  std::string text =
      fmt::format("epoch,steps,learning_rate,train_loss,valid_{},seconds\n", to_string(metric));
  for (int number = 0; const EpochRecord& epoch : history) {
    text += fmt::format("{},{},{:.6g},{},{},{:.3f}\n", ++number, epoch.steps, epoch.learning_rate, epoch.loss,
                        epoch.valid ? fmt::to_string(*epoch.valid) : "", epoch.seconds);
  }
  return text;
}

// Of the keys that were stored: a later graft may have more.
std::string first_difference(const Json& stored, const Json& identity) {
  for (const auto& [key, value] : stored.items()) {
    const Json now = identity.value(key, Json());
    if (now == value) continue;
    if (key == "command") return "by graft " + value.get<std::string>();
    if (key == "data") return "from other data";
    if (key == "init") return "from another --init";
    std::string flag = "--" + key;
    std::ranges::replace(flag, '_', '-');
    return value.is_null() ? "without " + flag : fmt::format("with {} {}", flag, value.dump());
  }
  return {};
}

}  // namespace

RunFolder::RunFolder(const RunSettings& settings, bool writes, bool searches)
    : root_(settings.out),
      first_seed_(settings.seed),
      repeat_(settings.repeat),
      writes_(writes),
      searches_(searches),
      overwrite_(settings.overwrite),
      states_(writes ? root_ / "resume" : fs::path()) {
  if (!writes) return;
  earlier_ = run_files_in(root_, searches);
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
  if (!states_.has_ledger()) refuse_to_replace();
}

void RunFolder::refuse_to_replace() const {
  if (!earlier_.empty() && !overwrite_) {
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

void RunFolder::resume(const Json& identity) {
  Ledger stored = states_.read_ledger();
  if (const std::string difference = first_difference(stored.identity, identity); !difference.empty()) {
    throw InputError(
        fmt::format("{} holds an unfinished run that was made {}; run that command again to "
                    "finish it, or give --overwrite or another --out",
                    root_.string(), difference));
  }
  const bool finished_by_another = fs::exists(root_ / kResult) && std::ssize(stored.runs) < repeat_;
  if (finished_by_another) stored.runs.clear();
  if (!stored.replaces && !finished_by_another) earlier_.clear();
  refuse_to_replace();
  ledger_ = std::move(stored);
  resumed_ = true;
  note(fmt::format("resuming the unfinished run in {}", root_.string()));
}

void RunFolder::open(const Json& identity) {
  if (!writes_) return;
  std::error_code error;
  fs::create_directories(root_, error);
  if (error)
    throw InputError(fmt::format("{}: cannot be made a folder: {}", root_.string(), error.message()));
  const AtomicFile writable(root_ / kResult);  // fails now, and not after the training
  lock_.reset(opendir(root_.c_str()));
  if (lock_ && flock(dirfd(lock_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw InputError(fmt::format("{}: another graft is writing there; give another --out", root_.string()));
  earlier_ = run_files_in(root_, searches_);  // another run may have ended while the data was read
  try {
    if (states_.has_ledger()) resume(identity);
  } catch (const InputError&) {
    if (!overwrite_) throw;
  }
  if (!resumed_) {
    refuse_to_replace();
    states_.clear();
    remove_pending_files();
  }
  ledger_.identity = identity;
  ledger_.replaces = !earlier_.empty();
  states_.plan_ledger(ledger_);
}

// Those of a run that failed, or was killed as it replaced another.
void RunFolder::remove_pending_files() const {
  for (const std::string name : kRunFiles) fs::remove(root_ / (name + kPendingSuffix));
}

fs::path RunFolder::file(int64_t seed, const std::string& name) {
  states_.write_planned_ledger();  // without which the file would later be taken for another run's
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
  ledger_.replaces = false;
  states_.plan_ledger(ledger_);
  states_.write_planned_ledger();
}

void RunFolder::write_seed(int64_t seed, const SeedOutput& output) {
  if (!writes_) return;
  save_checkpoint(file(seed, kModel), output.checkpoint);
  write_config(seed, output.config);
  write_file(file(seed, kHistory), history_text(output.metric, output.history));
  write_file(file(seed, kSplitFile), split_text(output.dataset, output.split));
  if (!earlier_.empty()) replace_earlier_run();
}

fs::path RunFolder::write_config(int64_t seed, const Json& config) {
  fs::path path = file(seed, kConfig);
  write_file(path, json_text(config));
  return path;
}

void RunFolder::forget_seed() { ledger_.runs.empty() ? states_.clear() : states_.drop_states(); }

void RunFolder::write_trials(int64_t seed, const std::string& lines) {
  if (writes_) write_file(file(seed, kTrials), lines);
}

void RunFolder::write_report(int64_t seed, const std::string& page) {
  if (writes_) write_file(file(seed, kReport), page);
}

void RunFolder::finish_seed(Json run) {
  ledger_.runs.push_back(std::move(run));
  states_.plan_ledger(ledger_);
  states_.write_planned_ledger();
  states_.drop_states();
}

void RunFolder::write_result(const Json& result) {
  remove_pending_files();
  write_file(root_ / kResult, json_text(result));
  states_.clear();
}

}  // namespace graft::cli
