// A training between two epochs, and its bytes: a line of JSON, and then the vectors as float32.
#pragma once

#include <string>
#include <string_view>

#include "engine/trainer.hpp"

namespace graft::cli {

struct EpochRecord {
  int64_t steps = 0;
  double learning_rate = 0, loss = 0;
  std::optional<double> valid, merit;  // the run's metric, and Trainer::merit
  double seconds = 0;                  // of this epoch and those before it
};

// What is known of a training beside its trainer.
struct TrainingLog {
  std::vector<EpochRecord> history;
  int64_t examples = 0;
  int probe_chunk = 0;  // that fitted
  std::optional<double> expected_seconds, starting_score;

  double seconds() const { return history.empty() ? 0 : history.back().seconds; }
  double rate() const { return static_cast<double>(examples) / seconds(); }
};

struct TrainingState {
  TrainerState trainer;
  TrainingLog log;
};

std::string training_bytes(const TrainerState& trainer, const TrainingLog& log);
TrainingState parse_training(std::string_view bytes);

}  // namespace graft::cli
