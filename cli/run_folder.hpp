// The files that a run leaves; docs/files.md describes them. Each appears whole, and result.json last.
#pragma once

#include <dirent.h>

#include <filesystem>
#include <span>

#include "cli/resume_folder.hpp"
#include "cli/run_settings.hpp"
#include "cli/training_state.hpp"

namespace graft::cli {

struct SeedOutput {
  const Checkpoint& checkpoint;
  const Json& config;
  Metric metric;
  std::span<const EpochRecord> history;
  const Dataset& dataset;
  const Split& split;
};

class RunFolder {
 public:
  // Writes nothing yet. Throws InputError where the run would replace a file that it may not.
  // Unless it `writes`, as in all processes but the first, it never looks at the folder.
  RunFolder(const RunSettings& settings, bool writes, bool searches);
  // Throws InputError where the run would replace one of these.
  void spare(std::span<const std::filesystem::path> data) const;
  // Takes the folder for this process, and goes on with an unfinished run of that identity. Throws InputError
  // where it cannot be written, is in use, or holds another run that may not be replaced.
  void open(const Json& identity);

  const std::filesystem::path& root() const { return root_; }
  bool resumed() const { return resumed_; }
  ResumeFolder& states() { return states_; }
  // result.json's entries for the seeds that are finished.
  const Json& runs() const { return ledger_.runs; }

  // The first seed's files lie in the folder itself, and each later one's in a subfolder.
  void write_seed(int64_t seed, const SeedOutput& output);
  std::filesystem::path write_config(int64_t seed, const Json& config);  // only where it `writes`
  void write_trials(int64_t seed, const std::string& lines);
  void write_report(int64_t seed, const std::string& page);
  // Once its files are written.
  void finish_seed(Json run);
  // After a failure that its saved states would only repeat.
  void forget_seed();
  void write_result(const Json& result);

 private:
  std::filesystem::path file(int64_t seed, const std::string& name);
  void refuse_to_replace() const;
  void resume(const Json& identity);
  void replace_earlier_run();
  void remove_pending_files() const;

  std::filesystem::path root_;
  int64_t first_seed_;
  int repeat_;
  bool writes_, searches_, overwrite_, resumed_ = false;
  // An earlier run's files. While they stand, ours are written beside them under another name.
  std::vector<std::filesystem::path> earlier_;
  ResumeFolder states_;
  Ledger ledger_;
  std::unique_ptr<DIR, int (*)(DIR*)> lock_{nullptr, closedir};
};

}  // namespace graft::cli
