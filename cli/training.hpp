// One model's training as a user sees it: fitted to memory, announced, and followed with progress.
#pragma once

#include "cli/processes.hpp"
#include "cli/run_folder.hpp"

namespace graft::cli {

struct Training {
  std::unique_ptr<Trainer> trainer;
  std::vector<EpochRecord> history;
  double graphs_per_second = 0;
  int probe_chunk = 0;  // that fitted
  std::optional<double> expected_seconds, starting_score;
};

struct TrainingSite {
  Backend& backend;
  const Dataset& dataset;
  const NodeEncodings& encodings;
  Processes* processes = nullptr;
};

// A run that is not `announced` does not say what it will cost.
Training run_training(const TrainingSite& site, const std::string& label, TrainingJob job, const Split& split,
                      bool announced);

const char* examples_of(const Dataset& dataset);

// For processes to compare what they hold.
template <typename T>
uint64_t fingerprint(const T& values) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(values.data()), std::span(values).size_bytes()});
}

}  // namespace graft::cli
