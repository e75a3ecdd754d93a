// The options that choose one model and how long it trains: its genes, its name, or a checkpoint to
// fine-tune.
#pragma once

#include "engine/named_models.hpp"
#include "options/job_settings.hpp"

namespace graft {

struct ModelChoice {
  // After the job's own options.
  void declare(Command& command, JobSettings& settings);
  // Once those are complete, and before the data is read: gives them the model's defaults, and its way of
  // reading features. Throws InputError for an option that does not suit the model.
  void settle(const Command& command, JobSettings& settings) const;
  // Once they are resolved.
  TrainingJob job(const JobSettings& settings, const Dataset& dataset, int64_t seed) const;

  std::string architecture, model;
  const Checkpoint* start = nullptr;

 private:
  NamedModel chosen(bool has_edge_features) const;
};

// JobSettings::resolve(), with what follows from the checkpoint to fine-tune, if there is one.
void resolve_from(const Checkpoint* start, const Dataset& dataset, JobSettings& settings, const Notes& note);

}  // namespace graft
