#include "cli/resume_folder.hpp"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "cli/fingerprint.hpp"
#include "data/atomic_file.hpp"
#include "data/input_error.hpp"

namespace graft::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kResumeFormat = 1;
constexpr const char *kLedger = "run.json", *kStateSuffix = ".state";
constexpr size_t kChecksumDigits = 8;

std::string checksum_of(std::string_view bytes) { return fmt::format("{:08x}", fingerprint(bytes)); }

}  // namespace

bool ResumeFolder::has_ledger() const { return !path_.empty() && fs::exists(path_ / kLedger); }

Ledger ResumeFolder::read_ledger() const {
  const fs::path file = path_ / kLedger;
  try {
    const Json stored = Json::parse(std::ifstream(file));
    if (stored.at("format_version") != kResumeFormat)
      throw InputError(file.string() + ": it is from a later graft; give --overwrite to start again");
    const bool replaces = stored.at("replaces");
    const Json &identity = stored.at("identity"), &runs = stored.at("runs");
    return {identity, replaces, runs};
  } catch (const Json::exception&) {
    throw InputError(file.string() + ": it is damaged; give --overwrite to start again");
  }
}

void ResumeFolder::write_planned_ledger() {
  const std::lock_guard lock(mutex_);
  if (!planned_ || path_.empty()) return;
  fs::create_directories(path_);
  write_file(path_ / kLedger, json_text({{"format_version", kResumeFormat},
                                         {"identity", planned_->identity},
                                         {"replaces", planned_->replaces},
                                         {"runs", planned_->runs}}));
  planned_.reset();
}

std::optional<std::string> ResumeFolder::load(const std::string& name) {
  if (path_.empty()) {
    const std::lock_guard lock(mutex_);
    return held_.contains(name) ? std::optional(held_[name]) : std::nullopt;
  }
  const fs::path file = path_ / (name + kStateSuffix);
  if (!fs::exists(file)) return std::nullopt;
  std::ostringstream content;
  content << std::ifstream(file, std::ios::binary).rdbuf();
  std::string bytes = std::move(content).str();
  const std::string checksum = bytes.substr(bytes.size() - std::min(bytes.size(), kChecksumDigits));
  bytes.resize(bytes.size() - checksum.size());
  if (checksum == checksum_of(bytes)) return bytes;
  note(file.string() + " is damaged, so its work is done again");
  return std::nullopt;
}

void ResumeFolder::save(const std::string& name, std::string bytes) {
  if (path_.empty()) {
    const std::lock_guard lock(mutex_);
    held_[name] = std::move(bytes);
    return;
  }
  write_planned_ledger();
  AtomicFile file(path_ / (name + kStateSuffix));
  file.write(bytes);
  file.write(checksum_of(bytes));
  file.commit();
}

void ResumeFolder::drop(const std::string& name) {
  const std::lock_guard lock(mutex_);
  held_.erase(name);
  if (!path_.empty()) fs::remove(path_ / (name + kStateSuffix));
}

void ResumeFolder::drop_states() {
  held_.clear();
  if (!fs::is_directory(path_)) return;
  for (const fs::path& file : fs::directory_iterator(path_)) {
    const std::string name = file.filename();
    if ((name.starts_with("seed-") && name.ends_with(kStateSuffix)) || name.starts_with(".graft-"))
      fs::remove(file);
  }
}

void ResumeFolder::clear() {
  drop_states();
  planned_.reset();
  if (!fs::is_directory(path_)) return;
  fs::remove(path_ / kLedger);
  if (fs::is_empty(path_)) fs::remove(path_);
}

void SavingPace::time(const std::function<void()>& save) {
  const Stopwatch watch;
  save();
  last_seconds_ = watch.seconds();
  since_ = {};
}

}  // namespace graft::cli
