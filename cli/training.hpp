// One model's training as a user sees it: fitted to memory, announced, followed with progress, and saved so
// that it can go on later.
#pragma once

#include "cli/processes.hpp"
#include "cli/resume_folder.hpp"
#include "cli/training_state.hpp"

namespace graft::cli {

struct TrainingSite {
  Backend& backend;
  const Dataset& dataset;
  const NodeEncodings& encodings;
  const Split& split;
  ResumeFolder& states;
  Processes* processes = nullptr;  // that share its probes
};

struct TrainingOrder {
  std::string label, state_name;
  bool announced = false;  // it says what it will cost
  // Optional, and asked before each epoch with those that are done.
  std::function<bool(int epochs)> pauses;
  int sharers = 1;  // of the device's memory, with this one
};

struct Training {
  std::unique_ptr<Trainer> trainer;
  TrainingLog log;
};

// Goes on from the state of that name, if there is one, and saves it now and then and on a pause. After
// Diverged, `training.log` has the epochs that came before.
void run_training(const TrainingSite& site, const TrainingOrder& order, TrainingJob job, Training& training);

const char* examples_of(const Dataset& dataset);

}  // namespace graft::cli
