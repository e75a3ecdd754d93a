// All that one seed's search has measured. A strategy is a function of this alone, so a search goes on by
// running its strategy again, and training only what the journal lacks.
#pragma once

#include <map>

#include "cli/json_text.hpp"
#include "engine/metrics.hpp"
#include "nas/trial.hpp"

namespace graft::cli {

struct TrialEntry {
  Architecture architecture;
  Outcome outcome;
  std::optional<double> valid, cross_entropy;  // of the best epoch
  int best_epoch = 0;
  int64_t parameters = 0;
  double seconds = 0;
};

struct TrialJournal {
  // ROC-AUC is undefined where the validation part lacks a class.
  bool ranks_by_cross_entropy() const;
  // From a strategy's terms, in which higher is better, to the user's.
  double sign(Metric metric) const { return higher_is_better(metric) && !ranks_by_cross_entropy() ? 1 : -1; }
  // trials.jsonl's line.
  Json line(int id, Metric metric, int full_epochs) const;

  std::map<int, TrialEntry> trials;
  std::map<Architecture, std::optional<double>> latencies;  // in seconds; nothing for one that does not fit
  double seconds = 0;
  std::optional<int> last_round;  // in which the time ran out
};

Json journal_json(const TrialJournal& journal);
// Adds what is stored, in place of any earlier entry for the same trial.
void merge_journal(const Json& stored, TrialJournal& journal);

}  // namespace graft::cli
