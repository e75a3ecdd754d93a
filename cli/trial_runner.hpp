// Trains one seed's candidates for a strategy: shared among workers and processes, within the time budget,
// and with the journal and trials.jsonl kept up to date. Every process runs the strategy, and gets the same
// answers.
#pragma once

#include <atomic>

#include "cli/experiment.hpp"
#include "cli/search_settings.hpp"
#include "cli/trial_journal.hpp"
#include "cli/workers.hpp"
#include "nas/latency_screen.hpp"
#include "nas/strategy.hpp"

namespace graft::cli {

class TrialRunner final : public Evaluator {
 public:
  // The references must outlive it.
  TrialRunner(Experiment& experiment, Workers& workers, const SearchSettings& settings, const Split& split,
              const SearchProblem& problem);

  // Runs it against this evaluator, and leaves trials.jsonl complete.
  SearchResult run(Strategy strategy);

  bool admits(const Architecture& architecture) override;
  std::vector<Outcome> advance(std::span<const Request> round) override;
  void abandon(const Trial& trial) override;
  bool is_out_of_time() const override { return journal_.last_round && rounds_ > *journal_.last_round; }

  const TrialJournal& journal() const { return journal_; }
  Json lines() const;
  bool was_cut_short() const { return is_out_of_time() || screening_is_over_; }
  int too_slow() const { return screen_.refused(); }

 private:
  TrainingJob job_of(const Architecture& architecture) const;
  std::optional<double> latency_of(const Architecture& architecture);
  double cost_of(const Request& request) const;
  int epochs_done(const Trial& trial) const;
  std::string state_name(const Trial& trial) const;
  double seconds() const { return earlier_seconds_ + watch_.seconds(); }
  bool is_overdue() const;
  bool must_stop() const { return has_score_ && is_overdue(); }

  std::vector<Request> deal(std::span<const Request> wave);
  void run_wave(std::span<const Request> wave);
  // Unless it is `alone` on the device, a trial that does not fit is not recorded, and gives false.
  bool train(Backend& backend, const Request& request, bool alone);
  void record(int id, TrialEntry entry);
  void note_trial(int id) const;
  void save_journal();
  void save();  // with trials.jsonl

  Experiment& experiment_;
  Workers& workers_;
  const SearchSettings& settings_;
  const Split& split_;
  const SearchProblem& problem_;
  LatencyScreen screen_;
  TrialJournal journal_;
  std::mutex mutex_;            // over the journal, while workers run
  std::map<int, int> holders_;  // the process that has each paused trial's state
  int rounds_ = 0;
  bool screening_is_over_ = false;  // for want of time
  std::atomic<bool> has_score_ = false;
  SavingPace pace_;
  double earlier_seconds_ = 0, noted_at_ = 0;
  Stopwatch watch_;
};

}  // namespace graft::cli
