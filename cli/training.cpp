#include "cli/training.hpp"

#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/profile.hpp"
#include "data/cell_text.hpp"
#include "engine/names.hpp"

namespace graft::cli {
namespace {

// Halves the job's chunk of probes until it fits in every process.
std::unique_ptr<Trainer> fitted_trainer(const TrainingSite& site, TrainingJob& job, const Split& split) {
  OptimizerOptions& optimizer = job.step.optimizer;
  for (;; optimizer.probe_chunk = std::max(1, optimizer.replicas() / 4 * 2)) {
    std::unique_ptr<Trainer> trainer;
    std::string refusal = "this model and its largest batch do not fit in another process";
    try {
      trainer = std::make_unique<Trainer>(site.backend, site.dataset, site.encodings, split, job);
    } catch (const DoesNotFit& error) {
      refusal = error.what();
    }
    if (site.processes && !site.processes->all_have(trainer != nullptr)) trainer.reset();
    if (trainer) return trainer;
    if (optimizer.replicas() == 1) throw DoesNotFit(refusal);
  }
}

std::string cost_of_a_step(const Trainer& trainer, const OptimizerOptions& options) {
  const Optimizer& optimizer = trainer.runner().optimizer();
  const auto [forward, backward] = optimizer.expected_passes();
  std::string text =
      options.backpropagates()
          ? fmt::format("{}{:.3g} forward and {:.3g} backward passes a step",
                        options.method == Method::aesam ? "about " : "", forward, backward)
          : fmt::format("{:.0f} forward passes a step, {} at a time", forward, options.replicas());
  if (options.ranks) text += fmt::format(", shared among {} processes", options.ranks->count());
  if (optimizer.trained_count() < trainer.parameters())
    text += fmt::format("; {} of {} weights train", optimizer.trained_count(), trainer.parameters());
  return text;
}

}  // namespace

const char* examples_of(const Dataset& dataset) { return dataset.level == Level::node ? "nodes" : "graphs"; }

Training run_training(const TrainingSite& site, const std::string& label, TrainingJob job, const Split& split,
                      bool announced) {
  OptimizerOptions& optimizer = job.step.optimizer;
  optimizer.ranks = site.processes;
  if (site.processes && !site.processes->all_have(fingerprint(split.train) + 3 * fingerprint(split.valid)))
    throw InputError("the processes have different splits, and must all be of one run");
  const int asked_chunk = optimizer.probe_chunk;
  Training training{.trainer = fitted_trainer(site, job, split), .probe_chunk = optimizer.probe_chunk};
  Trainer& trainer = *training.trainer;
  const Metric metric = job.metric.value();
  if (optimizer.probe_chunk < asked_chunk)
    note(fmt::format("{}: --probe-chunk is lowered from {} to {}, to fit in memory", label, asked_chunk,
                     optimizer.probe_chunk));
  if (job.start) {
    training.starting_score = trainer.score_start().metrics.at(metric).value;
    note(fmt::format("{}: starts at valid {} {}", label, to_string(metric), figure(training.starting_score)));
  }
  // Under backpropagation, a shorter run would be over before its rehearsal was.
  constexpr int64_t kFewestStepsAnnounced = 40;
  if (announced && (!optimizer.backpropagates() || trainer.total_steps() >= kFewestStepsAnnounced)) {
    unprofiled(site.backend, [&] { training.expected_seconds = trainer.expected_seconds(); });
    note(fmt::format("{}: {}; {}, expected time {}", label, cost_of_a_step(trainer, optimizer),
                     counted(trainer.total_steps(), "step"), duration(*training.expected_seconds)));
  }

  Progress progress(label, trainer.total_steps(), examples_of(site.dataset));
  while (!trainer.finished()) {
    const Epoch epoch = trainer.train_epoch([&](int examples) { progress.step(examples); });
    if (site.processes && !site.processes->all_have(fingerprint(trainer.runner().weights())))
      throw std::runtime_error(
          "the processes' weights have drifted apart; run them all on hardware of one kind");
    training.history.push_back({epoch, progress.seconds()});
    progress.set_detail(fmt::format("; epoch {}: loss {}, valid {} {}", epoch.number, figure(epoch.loss),
                                    to_string(metric), figure(epoch.valid.metrics.at(metric).value)));
  }
  if (const int64_t extra = trainer.extra_updates(); extra > 0)
    note(fmt::format("{}: batches larger than planned were taken in parts, at {}", label,
                     counted(extra, "more update")));
  training.graphs_per_second = static_cast<double>(progress.examples()) / progress.seconds();
  return training;
}

}  // namespace graft::cli
