// The files that a run leaves; docs/files.md describes them. Each appears whole, and result.json last.
#pragma once

#include <filesystem>
#include <span>

#include "cli/command.hpp"
#include "data/split.hpp"
#include "engine/trainer.hpp"

namespace graft::cli {

struct EpochRecord {
  Epoch epoch;
  double seconds = 0;  // since training began
};

std::string json_line(const Json& value);
std::string json_text(const Json& value);
Json json_of(std::optional<double> value);

class RunFolder {
 public:
  // Throws InputError if the folder holds a finished run that may not be replaced, or cannot be written.
  RunFolder(std::filesystem::path root, int64_t first_seed, bool overwrite);

  const std::filesystem::path& root() const { return root_; }

  // The first seed's files lie in the folder itself, and each later one's in a subfolder.
  void write_model(int64_t seed, const Checkpoint& checkpoint, const Json& config);
  void write_history(int64_t seed, Metric metric, std::span<const EpochRecord> history);
  void write_split(int64_t seed, const Dataset& dataset, const Split& split);
  void write_trials(int64_t seed, const std::string& lines);
  void write_result(const Json& result) const;

 private:
  std::filesystem::path file(int64_t seed, const char* name);

  std::filesystem::path root_;
  int64_t first_seed_;
  bool cleared_ = false;
};

}  // namespace graft::cli
