// The options that choose and tune the optimizer.
#pragma once

#include "data/dataset.hpp"
#include "engine/schedule.hpp"
#include "options/command.hpp"

namespace graft {

// Those defaults that depend on the method.
struct MethodDefaults {
  double learning_rate = Schedule{}.learning_rate;
  double probe_size = Schedule{}.probe_size;
  double radius_decay = 1;
  int queries = OptimizerOptions{}.queries;
  int sides = EstimateOptions{}.sides;
  double dropout = 0.1;
};
// A `delicate` model, which has a sum readout or is already trained, suffers from long noisy steps.
MethodDefaults defaults_of(const OptimizerOptions& options, bool delicate = false);

struct OptimizerSettings {
  // Those of the schedule are its rates.
  void declare(Command& command, Schedule& schedule);
  // Before a config is applied: notes which flags the user typed.
  void remember_typed(const Command& command);
  // Fills in `options` and the method's defaults. Throws InputError where the options contradict each other.
  void complete(Schedule& schedule, bool half_precision, const Notes& note);
  // Settles the learning rate. Throws InputError where the objective does not suit the task.
  void resolve(Task task, bool delicate, Schedule& schedule) const;

  std::string method = "adamw", update, objective = "loss", whitening = "on";
  std::vector<std::string> estimators;
  std::vector<int> sides;
  OptimizerOptions options{.queries = 0, .probe_chunk = 0};

 private:
  std::vector<std::string> typed_;
};

// From the values of --optimizer, --base-optimizer and --objective, which may be empty.
OptimizerOptions options_named(const std::string& method, const std::string& update,
                               const std::string& objective);

}  // namespace graft
