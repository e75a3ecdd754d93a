// A strategy's account of its trials.
#pragma once

#include <optional>
#include <stdexcept>

#include "nas/trial.hpp"

namespace graft {

struct NoneAdmitted : std::runtime_error {
  NoneAdmitted() : std::runtime_error("no model of the space is within the limits") {}
};

struct NoneTrained : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct TrialRecord {
  int epochs() const { return static_cast<int>(outcome.scores.size()); }
  bool failed() const { return !outcome.failure.empty(); }
  // The best of the first `count` epochs; nothing if it failed or has had fewer.
  std::optional<double> score_by(int count) const;
  std::optional<double> score() const { return score_by(epochs()); }

  Trial trial;
  Outcome outcome;
};

using TrialRecords = std::vector<TrialRecord>;  // indexed by id

// Adds a trial that has had no training.
Trial enrol(TrialRecords& records, const Architecture& architecture);
// A score that is not finite is recorded as a failure.
void run_round(Evaluator& evaluator, std::span<const Request> round, TrialRecords& records);

// The best of those that trained longest and did not fail, the earliest among equals. Throws
// NoneTrained with the first failure if there is none, and NoneAdmitted if there are no trials.
const TrialRecord& best_of_longest(const TrialRecords& records);

double cost_in_trainings(const TrialRecords& records, int whole_epochs);

}  // namespace graft
