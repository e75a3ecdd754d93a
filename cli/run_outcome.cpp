#include "cli/run_outcome.hpp"

#include <fmt/format.h>

#include "cli/summary.hpp"

namespace graft::cli {
namespace {

Json all_metrics(const Scores& scores) {
  Json values;
  for (const auto& [metric, score] : scores.metrics)
    values[std::string(to_string(metric))] = json_of(score.value);
  return values;
}

Json by_target(const Score& score, const Dataset& dataset) {
  Json values;
  for (size_t target = 0; target < dataset.targets.size(); ++target)
    values[dataset.targets[target].name] = json_of(score.by_target[target]);
  return values;
}

}  // namespace

void note_outcome(const std::string& label, const RunOutcome& outcome) {
  const Trainer& trainer = *outcome.training.trainer;
  const TrainingLog& log = outcome.training.log;
  const Metric metric = outcome.job.metric.value();
  const Epoch& best = trainer.best_epoch();
  const auto show = [&](const Scores& scores) {
    const Score& score = scores.metrics.at(metric);
    return figure(score.value) + coverage(score.targets, score.targets, outcome.dataset.targets.size());
  };
  note(fmt::format("{}: valid {} {} at epoch {} of {}, test {}; {:.0f} {}/s", label, to_string(metric),
                   show(best.valid), best.number, log.history.size(), show(outcome.test), log.rate(),
                   examples_of(outcome.dataset)));
  if (!best.valid.metrics.at(metric).value) {
    note(trainer.merit() ? "the validation part lacks a class, so cross-entropy chose the epoch"
                         : "the validation part has no label, so the last epoch was kept");
  }
  if (const int64_t skipped = trainer.skipped_steps(); skipped > 0)
    note(fmt::format("{}: {} of {} steps overflowed fp16 and were skipped", label, skipped,
                     trainer.total_steps()));
}

Json result_entry(const RunOutcome& outcome) {
  const auto& [job, training, dataset, test, sharpness] = outcome;
  const Trainer& trainer = *training.trainer;
  const TrainingLog& log = training.log;
  const Epoch& best = trainer.best_epoch();
  const Optimizer& optimizer = trainer.runner().optimizer();
  const Metric metric = job.metric.value();
  const Score &valid_score = best.valid.metrics.at(metric), &test_score = test.metrics.at(metric);
  return {{"seed", job.step.seed},
          {"arch", to_string(job.model)},
          {"parameters", trainer.parameters()},
          {"valid", json_of(valid_score.value)},
          {"test", json_of(test_score.value)},
          {"valid_targets", valid_score.targets},
          {"test_targets", test_score.targets},
          {"valid_by_target", by_target(valid_score, dataset)},
          {"test_by_target", by_target(test_score, dataset)},
          {"valid_metrics", all_metrics(best.valid)},
          {"test_metrics", all_metrics(test)},
          {"best_epoch", best.number},
          {"epochs", log.history.size()},
          {"skipped_steps", trainer.skipped_steps()},
          {"train_seconds", log.seconds()},
          {"graphs_per_second", log.rate()},
          {"device_bytes", trainer.runner().planned_bytes()},
          {"sharpness", sharpness ? Json(sharpness->rise) : Json()},
          {"sharpness_error", sharpness ? Json(sharpness->standard_error) : Json()},
          {"trained_parameters", optimizer.trained_count()},
          {"forward_passes", static_cast<int64_t>(optimizer.passes_taken().forward)},
          {"backward_passes", static_cast<int64_t>(optimizer.passes_taken().backward)},
          {"expected_seconds", json_of(log.expected_seconds)},
          {"starting_valid", json_of(log.starting_score)}};
}

}  // namespace graft::cli
