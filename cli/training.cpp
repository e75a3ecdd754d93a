#include "cli/training.hpp"

#include <fmt/format.h>

#include "cli/fingerprint.hpp"
#include "cli/profile.hpp"
#include "data/cell_text.hpp"

namespace graft::cli {
namespace {

// The host's memory counts as free until it is touched, so there each training is held to its share.
bool exceeds_share(const Trainer& trainer, const Backend& backend, int sharers) {
  return sharers > 1 && backend.kind() == "cpu" &&
         trainer.runner().planned_bytes() > backend.free_bytes() / sharers;
}

// Halves the job's chunk of probes until it fits in every process; but not beside other trainings, since the
// chunk would then depend on their timing.
std::unique_ptr<Trainer> fitted_trainer(const TrainingSite& site, TrainingJob& job, int sharers) {
  OptimizerOptions& optimizer = job.step.optimizer;
  for (;; optimizer.probe_chunk = std::max(1, optimizer.replicas() / 4 * 2)) {
    std::unique_ptr<Trainer> trainer;
    std::string refusal = "this model and its largest batch do not fit in another process";
    try {
      trainer = std::make_unique<Trainer>(site.backend, site.dataset, site.encodings, site.split, job);
    } catch (const DoesNotFit& error) {
      refusal = error.what();
    }
    if (site.processes && !site.processes->all_have(trainer != nullptr)) trainer.reset();
    if (trainer && !exceeds_share(*trainer, site.backend, sharers)) return trainer;
    if (optimizer.replicas() == 1 || sharers > 1) throw DoesNotFit(refusal);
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

void announce(const TrainingSite& site, const TrainingOrder& order, const TrainingJob& job,
              Training& training) {
  Trainer& trainer = *training.trainer;
  TrainingLog& log = training.log;
  const OptimizerOptions& optimizer = job.step.optimizer;
  const Metric metric = job.metric.value();
  if (job.start) {
    log.starting_score = trainer.score(site.split.valid, false).metrics.at(metric).value;
    note(
        fmt::format("{}: starts at valid {} {}", order.label, to_string(metric), figure(log.starting_score)));
  }
  // Under backpropagation, a shorter run would be over before its rehearsal was.
  constexpr int64_t kFewestStepsAnnounced = 40;
  if (order.announced && (!optimizer.backpropagates() || trainer.total_steps() >= kFewestStepsAnnounced)) {
    unprofiled(site.backend, [&] { log.expected_seconds = trainer.expected_seconds(); });
    note(fmt::format("{}: {}; {}, expected time {}", order.label, cost_of_a_step(trainer, optimizer),
                     counted(trainer.total_steps(), "step"), duration(log.expected_seconds.value())));
  }
}

void start_or_resume(const TrainingSite& site, const TrainingOrder& order, TrainingJob& job,
                     Training& training) {
  const std::string bytes = from_first(site.processes, site.states.load(order.state_name).value_or(""));
  std::optional<TrainingState> saved;
  if (!bytes.empty()) saved = parse_training(bytes);
  int& chunk = job.step.optimizer.probe_chunk;
  if (saved) chunk = saved->log.probe_chunk;
  const int asked_chunk = chunk;
  training.trainer = fitted_trainer(site, job, order.sharers);
  if (chunk < asked_chunk)
    note(fmt::format("{}: --probe-chunk is lowered from {} to {}, to fit in memory", order.label, asked_chunk,
                     chunk));
  if (saved) {
    unprofiled(site.backend, [&] { training.trainer->restore(saved->trainer); });
    training.log = std::move(saved->log);
    if (order.announced)
      note(fmt::format("{}: goes on after epoch {}", order.label, training.log.history.size()));
  } else {
    announce(site, order, job, training);
  }
  training.log.probe_chunk = chunk;
}

}  // namespace

const char* examples_of(const Dataset& dataset) { return dataset.level == Level::node ? "nodes" : "graphs"; }

void run_training(const TrainingSite& site, const TrainingOrder& order, TrainingJob job, Training& training) {
  job.step.optimizer.ranks = site.processes;
  start_or_resume(site, order, job, training);
  Trainer& trainer = *training.trainer;
  TrainingLog& log = training.log;
  const Metric metric = job.metric.value();
  size_t saved_epochs = log.history.size();
  const auto save = [&] {
    if (std::exchange(saved_epochs, log.history.size()) == log.history.size()) return;
    unprofiled(site.backend,
               [&] { site.states.save(order.state_name, training_bytes(trainer.state(), log)); });
  };

  SavingPace pace;
  Progress progress(order.label, trainer.total_steps(), examples_of(site.dataset),
                    log.history.empty() ? 0 : log.history.back().steps);
  while (!trainer.finished() && !trainer.is_stale()) {
    if (order.pauses && order.pauses(static_cast<int>(log.history.size()))) return save();
    if (site.states.is_lasting() && pace.is_due()) pace.time(save);
    const Stopwatch watch;
    const Epoch epoch = trainer.train_epoch([&](int examples) {
      log.examples += examples;
      progress.step(examples);
    });
    if (site.processes && !site.processes->all_have(fingerprint(trainer.runner().weights())))
      throw std::runtime_error(
          "the processes' weights have drifted apart; run them all on hardware of one kind");
    const std::optional<double> valid = epoch.valid.metrics.at(metric).value;
    log.history.push_back({epoch.steps, epoch.learning_rate, epoch.loss, valid, trainer.merit(epoch),
                           log.seconds() + watch.seconds()});
    progress.set_detail(fmt::format("; epoch {}: loss {}, valid {} {}", epoch.number, figure(epoch.loss),
                                    to_string(metric), figure(valid)));
  }
  if (const int64_t extra = trainer.extra_updates(); extra > 0)
    note(fmt::format("{}: batches larger than planned were taken in parts, at {}", order.label,
                     counted(extra, "more update")));
}

}  // namespace graft::cli
