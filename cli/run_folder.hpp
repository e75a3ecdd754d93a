// The files that a run leaves; docs/files.md describes them. Each appears whole, and result.json last.
#pragma once

#include <filesystem>
#include <span>

#include "cli/run_settings.hpp"

namespace graft::cli {

struct EpochRecord {
  Epoch epoch;
  double seconds = 0;  // since training began
};

std::string json_line(const Json& value);
std::string json_text(const Json& value);
Json json_of(std::optional<double> value);

// The validation and test examples that are in the training part of a folder's split.csv: molecules by their
// SMILES, and others by their id if there are as many. 0 where it has no such file.
int64_t held_out_but_trained_by(const std::filesystem::path& folder, const Dataset& dataset,
                                const Split& split);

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
  RunFolder(const RunSettings& settings, bool writes);
  // Throws InputError where the run would replace one of these.
  void spare(std::span<const std::filesystem::path> data) const;
  // Throws InputError where the folder cannot be written.
  void create() const;

  const std::filesystem::path& root() const { return root_; }

  // The first seed's files lie in the folder itself, and each later one's in a subfolder.
  void write_seed(int64_t seed, const SeedOutput& output);
  void write_trials(int64_t seed, const std::string& lines) const;
  void write_result(const Json& result) const;

 private:
  std::filesystem::path file(int64_t seed, const std::string& name) const;
  void replace_earlier_run();

  std::filesystem::path root_;
  int64_t first_seed_;
  bool writes_;
  // An earlier run's files. While they stand, ours are written beside them under another name.
  std::vector<std::filesystem::path> earlier_;
};

}  // namespace graft::cli
