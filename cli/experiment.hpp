// What train and search both do: read the data, train models on it with progress, and report.
#pragma once

#include "cli/run_folder.hpp"
#include "cli/training.hpp"

namespace graft::cli {

// A seed whose model is trained, tested and written.
struct KeptRun {
  Json entry;  // for result.json
  std::vector<EpochRecord> history;
};

class Experiment {
 public:
  // Leaves the settings resolved. Of several processes, only the first writes files and results. `start` is
  // the checkpoint of --init.
  Experiment(const Command& command, RunSettings& settings, Processes* processes,
             const Checkpoint* start = nullptr);
  // Once the command has settled its own options: opens the folder, and gives the seeds that are left.
  std::vector<int64_t> begin();

  RunFolder& folder() { return folder_; }
  Backend& backend() { return *backend_; }
  Processes* processes() const { return processes_; }
  const Dataset& dataset() const { return dataset_; }
  Metric metric() const { return metric_; }

  // Valid until the next call.
  const Split& split(int64_t seed);
  // Computes those that the job needs and no earlier one did. No training may be under way.
  void add_encodings_for(const TrainingJob& job);
  const NodeEncodings& encodings() const { return encodings_; }
  // Gives nothing in a process that has no part in the training.
  std::optional<KeptRun> train_and_keep(const TrainingJob& job, const Split& split, Json config);
  // Writes result.json, and prints the scores. `model` is the name that the genes were chosen by, if any.
  void finish(const std::string& model = {});

 private:
  Stopwatch watch_;
  const Command& command_;
  Processes* processes_;
  const Checkpoint* start_;
  const RunSettings& settings_;
  RunFolder folder_;  // this and the device can refuse before the data is read
  std::unique_ptr<Backend> backend_;
  Dataset dataset_;
  Metric metric_;
  NodeEncodings encodings_;
  std::optional<Split> split_;
  double sampling_seconds_ = 0;
};

}  // namespace graft::cli
