// How one seed's training turned out, for the console and for result.json.
#pragma once

#include "cli/training.hpp"

namespace graft::cli {

struct RunOutcome {
  const TrainingJob& job;
  const Training& training;
  const Dataset& dataset;
  Scores test;
  std::optional<Sharpness> sharpness;
};

void note_outcome(const std::string& label, const RunOutcome& outcome);
Json result_entry(const RunOutcome& outcome);

}  // namespace graft::cli
