#include "nas/trial_records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace graft {

std::optional<double> TrialRecord::score_by(int count) const {
  if (failed() || count < 1 || count > epochs()) return std::nullopt;
  return std::ranges::max(std::span(outcome.scores).first(count));
}

Trial enrol(TrialRecords& records, const Architecture& architecture) {
  return records.emplace_back(TrialRecord{{static_cast<int>(records.size()), architecture}}).trial;
}

void run_round(Evaluator& evaluator, std::span<const Request> round, TrialRecords& records) {
  std::vector<Outcome> outcomes = evaluator.advance(round);
  for (size_t index = 0; index < round.size(); ++index) {
    Outcome& outcome = records[round[index].trial.id].outcome = std::move(outcomes.at(index));
    const auto spoiled =
        std::ranges::find_if(outcome.scores, [](double score) { return !std::isfinite(score); });
    if (spoiled == outcome.scores.end()) continue;
    outcome.failure = fmt::format("its score is {}", *spoiled);
    outcome.scores.erase(spoiled, outcome.scores.end());
  }
}

const TrialRecord& best_of_longest(const TrialRecords& records) {
  if (records.empty()) throw NoneAdmitted();
  const TrialRecord& best = *std::ranges::max_element(records, {}, [](const TrialRecord& record) {
    return std::pair(record.failed() ? 0 : record.epochs(), record.score());
  });
  if (best.score()) return best;
  throw NoneTrained(fmt::format("no candidate could be trained; the first, {}, failed: {}",
                                to_string(records[0].trial.architecture), records[0].outcome.failure));
}

double cost_in_trainings(const TrialRecords& records, int whole_epochs) {
  double epochs = 0;
  for (const TrialRecord& record : records) epochs += record.epochs();
  return epochs / whole_epochs;
}

}  // namespace graft
