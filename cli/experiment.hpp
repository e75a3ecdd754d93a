// What train and search both do: read the data, train models on it with progress, and report.
#pragma once

#include <nlohmann/json.hpp>

#include "cli/console.hpp"
#include "cli/run_settings.hpp"
#include "cli/training.hpp"

namespace graft::cli {

class Experiment {
 public:
  // Leaves the settings resolved. Of several processes, only the first writes files and results. `start` is
  // the checkpoint of --init.
  Experiment(const Command& command, RunSettings& settings, const Checkpoint* start = nullptr);

  RunFolder& folder() { return folder_; }
  const Dataset& dataset() const { return dataset_; }
  Metric metric() const { return metric_; }

  // Valid until the next call.
  const Split& split(int64_t seed);
  Training train(const std::string& label, const TrainingJob& job, const Split& split,
                 bool announced = false);
  // Trains a seed's model, tests it once and writes its files. Returns its entry in result.json.
  Json& train_and_keep(const TrainingJob& job, const Split& split, Json config);
  // Writes result.json, and prints the scores. `model` is the name that the genes were chosen by, if any.
  void finish(const std::string& model = {});

 private:
  Stopwatch watch_;
  Processes* processes_;
  const RunSettings& settings_;
  RunFolder folder_;  // this and the device can refuse before the data is read
  std::unique_ptr<Backend> backend_;
  Dataset dataset_;
  Metric metric_;
  NodeEncodings encodings_;
  std::optional<Split> split_;
  double sampling_seconds_ = 0;
  Json runs_ = Json::array();
};

}  // namespace graft::cli
