// What an unfinished run keeps in order to go on: a ledger, and states by name. docs/resume.md has the
// format.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>

#include "cli/console.hpp"
#include "cli/json_text.hpp"

namespace graft::cli {

struct Ledger {
  Json identity;              // the options and data that make the run what it is
  bool replaces = false;      // the run files beside it are still an earlier run's
  Json runs = Json::array();  // result.json's entries for the seeds that are finished
};

// Any thread may use the states, each those of its own names.
class ResumeFolder {
 public:
  // With an empty path, states are held in memory and the ledger is kept nowhere.
  explicit ResumeFolder(std::filesystem::path path) : path_(std::move(path)) {}

  bool is_lasting() const { return !path_.empty(); }
  bool has_ledger() const;
  // Throws InputError for one that is damaged or from a later format.
  Ledger read_ledger() const;
  // It is written with the first state, so that a run that fails at once leaves nothing.
  void plan_ledger(Ledger ledger) { planned_ = std::move(ledger); }
  void write_planned_ledger();

  // One that is damaged counts as absent, since all can be computed again.
  std::optional<std::string> load(const std::string& name);
  void save(const std::string& name, std::string bytes);
  void drop(const std::string& name);

  void drop_states();
  // Removes the folder too, unless it holds files of the user's.
  void clear();

 private:
  std::filesystem::path path_;
  std::mutex mutex_;
  std::optional<Ledger> planned_;
  std::map<std::string, std::string> held_;
};

// Spaces saves out so that they take at most a fiftieth of the time.
class SavingPace {
 public:
  bool is_due() const { return since_.seconds() >= std::max(kLeastSeconds, kWorkPerSave * last_seconds_); }
  void time(const std::function<void()>& save);

 private:
  static constexpr double kLeastSeconds = 0.2, kWorkPerSave = 50;

  Stopwatch since_;
  double last_seconds_ = 0;
};

}  // namespace graft::cli
