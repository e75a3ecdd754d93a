#include "cli/trial_runner.hpp"

#include <fmt/format.h>

#include "data/cell_text.hpp"
#include "engine/training_cost.hpp"

namespace graft::cli {
namespace {

// Processes exchange their results, which the first then saves, after this many trials for each worker.
constexpr size_t kTrialsPerExchange = 8;

std::string journal_name(uint64_t seed) { return fmt::format("seed-{}-journal", seed); }

}  // namespace

TrialRunner::TrialRunner(Experiment& experiment, Workers& workers, const SearchSettings& settings,
                         const Split& split, const SearchProblem& problem)
    : experiment_(experiment),
      workers_(workers),
      settings_(settings),
      split_(split),
      problem_(problem),
      screen_(settings.max_latency / 1e3, std::bind_front(&TrialRunner::latency_of, this)) {
  const std::string saved = from_first(
      experiment.processes(), experiment.folder().states().load(journal_name(problem.seed)).value_or(""));
  if (saved.empty()) return;
  merge_journal(Json::parse(saved), journal_);
  earlier_seconds_ = journal_.seconds;
  has_score_ = std::ranges::any_of(journal_.trials,
                                   [](const auto& item) { return item.second.outcome.failure.empty(); });
  note(fmt::format("seed {}: the search goes on after {}", problem.seed,
                   counted(std::ssize(journal_.trials), "trial")));
}

SearchResult TrialRunner::run(Strategy strategy) {
  try {
    SearchResult result = run_strategy(strategy, problem_, *this);
    save();
    return result;
  } catch (const NoneAdmitted&) {
    experiment_.folder().forget_seed();
    throw InputError(
        fmt::format("--max-latency {} leaves no model; the fastest that was measured{} takes {:.3g} ms",
                    settings_.max_latency, screening_is_over_ ? " within --time-budget" : "",
                    1e3 * screen_.fastest().value()));
  } catch (const NoneTrained&) {
    experiment_.folder().forget_seed();  // memory may be free by the next try
    throw;
  }
}

TrainingJob TrialRunner::job_of(const Architecture& architecture) const {
  return settings_.job(architecture, static_cast<int64_t>(problem_.seed));
}

// With the genes, so that a later graft, whose strategy may propose others, takes no state for theirs.
std::string TrialRunner::state_name(const Trial& trial) const {
  return fmt::format("seed-{}-genes-{}", problem_.seed, fmt::join(trial.architecture.genes, "-"));
}

// The first process measures, while no worker trains.
std::optional<double> TrialRunner::latency_of(const Architecture& architecture) {
  if (journal_.latencies.contains(architecture)) return journal_.latencies[architecture];
  std::optional<double> latency;
  const TrainingJob job = job_of(architecture);
  experiment_.add_encodings_for(job);
  try {
    if (is_own(experiment_.processes(), 0))
      latency =
          measure_latency(experiment_.backend(), experiment_.dataset(), experiment_.encodings(), split_, job);
  } catch (const DoesNotFit&) {
    latency.reset();  // its training will say so
  }
  return journal_.latencies[architecture] =
             number_in(Json::parse(from_first(experiment_.processes(), json_line(json_of(latency)))));
}

bool TrialRunner::admits(const Architecture& architecture) {
  if (settings_.max_latency == 0) return true;
  if (journal_.latencies.contains(architecture)) return screen_.admits(architecture);
  if (settings_.seconds_per_seed() > 0 && screen_.fastest() && !screening_is_over_)
    screening_is_over_ = from_first(experiment_.processes(), is_overdue() ? "over" : "") == "over";
  if (screening_is_over_) return false;
  if (screen_.admits(architecture)) return true;
  if (seconds() - noted_at_ >= kSecondsPerLogLine) {
    noted_at_ = seconds();
    note(fmt::format("{} over --max-latency so far; the fastest takes {:.3g} ms",
                     counted(too_slow(), "model"), 1e3 * screen_.fastest().value()));
    save_journal();
  }
  return false;
}

void TrialRunner::abandon(const Trial& trial) { experiment_.folder().states().drop(state_name(trial)); }

int TrialRunner::epochs_done(const Trial& trial) const {
  const auto found = journal_.trials.find(trial.id);
  return found == journal_.trials.end() ? 0 : static_cast<int>(found->second.outcome.scores.size());
}

double TrialRunner::cost_of(const Request& request) const {
  return journal_.latencies.at(request.trial.architecture).value_or(0) *
         (request.epochs - epochs_done(request.trial));
}

bool TrialRunner::is_overdue() const {
  return settings_.seconds_per_seed() > 0 && seconds() >= settings_.seconds_per_seed();
}

// This process's share. A paused trial stays with its state, and the others go to whoever has least to do.
std::vector<Request> TrialRunner::deal(std::span<const Request> wave) {
  const Processes* processes = experiment_.processes();
  if (!processes) return {wave.begin(), wave.end()};
  std::vector<double> loads(processes->count());
  for (const Request& request : wave) {
    if (holders_.contains(request.trial.id)) loads[holders_[request.trial.id]] += cost_of(request);
  }
  std::vector<Request> own;
  for (const Request& request : wave) {
    const auto idlest = std::ranges::min_element(loads);
    const auto [holder, is_new] = holders_.try_emplace(request.trial.id, idlest - loads.begin());
    if (is_new) *idlest += cost_of(request);
    if (holder->second == processes->index()) own.push_back(request);
  }
  return own;
}

bool TrialRunner::train(Backend& backend, const Request& request, bool alone) {
  if (must_stop()) return true;
  const Stopwatch watch;
  const Trial& trial = request.trial;
  const TrainingJob job = job_of(trial.architecture);
  const Dataset& dataset = experiment_.dataset();
  const auto pauses = [&](int epochs) { return epochs >= request.epochs || (epochs > 0 && is_overdue()); };
  TrialEntry entry{.architecture = trial.architecture,
                   .parameters = parameters_of(fitted_model(job.model, dataset)).size()};
  Training training;
  try {
    run_training(
        {backend, dataset, experiment_.encodings(), split_, experiment_.folder().states()},
        {fmt::format("trial {}", trial.id), state_name(trial), false, pauses, alone ? 1 : workers_.count()},
        job, training);
  } catch (const Diverged& error) {
    entry.outcome.failure = error.what();
  } catch (const DoesNotFit& error) {
    if (!alone) return false;
    entry.outcome.failure = error.what();
  }
  for (const EpochRecord& epoch : training.log.history) {
    if (!epoch.merit)
      throw InputError("the validation part has no label to search by; try another seed or split");
    entry.outcome.scores.push_back(*epoch.merit);
  }
  if (!entry.outcome.scores.empty()) {
    const Epoch& best = training.trainer->best_epoch();
    entry.valid = best.valid.metrics.at(experiment_.metric()).value;
    entry.cross_entropy = best.valid.cross_entropy;
    entry.best_epoch = best.number;
  }
  entry.seconds = watch.seconds();
  record(trial.id, std::move(entry));
  return true;
}

void TrialRunner::record(int id, TrialEntry entry) {
  const std::lock_guard lock(mutex_);
  TrialEntry& known = journal_.trials[id];
  // One that no longer fits keeps the scores that the strategy has already seen.
  if (entry.outcome.scores.size() < known.outcome.scores.size()) {
    known.outcome.failure = entry.outcome.failure;
  } else {
    entry.seconds += known.seconds;
    known = std::move(entry);
  }
  has_score_ = has_score_ || known.outcome.failure.empty();
  note_trial(id);
  if (pace_.is_due()) pace_.time([&] { save(); });
}

void TrialRunner::note_trial(int id) const {
  const TrialEntry& trial = journal_.trials.at(id);
  double epochs = 0;
  for (const auto& item : journal_.trials) epochs += static_cast<double>(item.second.outcome.scores.size());
  double done = std::max(epochs / problem_.epochs / problem_.budget,
                         static_cast<double>(journal_.trials.size()) /
                             std::min<int>(problem_.samples, std::ssize(problem_.models)));
  if (settings_.seconds_per_seed() > 0) done = std::max(done, seconds() / settings_.seconds_per_seed());
  const std::string score = fmt::format("valid {} after {} of {}", figure(trial.valid),
                                        trial.outcome.scores.size(), counted(problem_.epochs, "epoch"));
  note(fmt::format("trial {}: {}: {}; {} left", id, to_string(trial.architecture),
                   trial.outcome.failure.empty() ? score : trial.outcome.failure,
                   duration(seconds() * std::max(0.0, 1 / done - 1))));
}

void TrialRunner::run_wave(std::span<const Request> wave) {
  const std::vector<Request> own = deal(wave);
  std::vector<char> fitted(own.size());
  workers_.share(static_cast<int>(own.size()), [&](Backend& backend, int item) {
    fitted[item] = train(backend, own[item], workers_.count() == 1);
  });
  TrialJournal news;
  for (size_t item = 0; item < own.size(); ++item) {
    if (!fitted[item]) train(experiment_.backend(), own[item], true);
    if (const auto found = journal_.trials.find(own[item].trial.id); found != journal_.trials.end())
      news.trials.insert(*found);
  }
  if (must_stop()) news.last_round = journal_.last_round = rounds_;
  if (Processes* processes = experiment_.processes()) {
    for (const std::string& theirs : processes->gather(json_line(journal_json(news))))
      merge_journal(Json::parse(theirs), journal_);
    for (const Request& request : wave) {
      const int id = request.trial.id;
      if (!news.trials.contains(id) && journal_.trials.contains(id)) note_trial(id);
    }
  }
  pace_.time([&] { save(); });
}

std::vector<Outcome> TrialRunner::advance(std::span<const Request> round) {
  std::vector<Request> wanted;
  for (const Request& request : round) {
    const auto& [id, architecture] = request.trial;
    if (journal_.trials.contains(id) && journal_.trials[id].architecture != architecture)
      journal_.trials.erase(id);
    const bool failed = journal_.trials.contains(id) && !journal_.trials[id].outcome.failure.empty();
    if (journal_.last_round || failed || epochs_done(request.trial) >= request.epochs) continue;
    experiment_.add_encodings_for(job_of(architecture));
    latency_of(architecture);
    wanted.push_back(request);
  }
  // The longest go first, so that workers end together; but a time budget must not favour them.
  if (settings_.seconds_per_seed() == 0)
    std::ranges::stable_sort(wanted, std::ranges::greater(), std::bind_front(&TrialRunner::cost_of, this));
  const Processes* processes = experiment_.processes();
  const size_t wave_size =
      processes ? kTrialsPerExchange * processes->count() * workers_.count() : wanted.size();
  for (std::span left = wanted; !left.empty() && !journal_.last_round;) {
    const std::span wave = left.first(std::min(left.size(), wave_size));
    left = left.subspan(wave.size());
    run_wave(wave);
  }
  ++rounds_;

  std::vector<Outcome> outcomes;
  for (const auto& [trial, epochs] : round) {
    Outcome& outcome = outcomes.emplace_back(
        journal_.trials.contains(trial.id) ? journal_.trials[trial.id].outcome : Outcome{});
    if (!outcome.failure.empty() || std::ssize(outcome.scores) == problem_.epochs) abandon(trial);
    if (std::ssize(outcome.scores) < epochs) continue;
    outcome.scores.resize(epochs);  // the journal may know of later rounds
    outcome.failure.clear();
  }
  return outcomes;
}

Json TrialRunner::lines() const {
  Json lines = Json::array();
  for (const auto& item : journal_.trials)
    lines.push_back(journal_.line(item.first, experiment_.metric(), problem_.epochs));
  return lines;
}

void TrialRunner::save_journal() {
  journal_.seconds = seconds();
  experiment_.folder().states().save(journal_name(problem_.seed), json_line(journal_json(journal_)));
}

void TrialRunner::save() {
  save_journal();
  std::string text;
  for (const Json& line : lines()) text += json_line(line);
  experiment_.folder().write_trials(static_cast<int64_t>(problem_.seed), text);
}

}  // namespace graft::cli
