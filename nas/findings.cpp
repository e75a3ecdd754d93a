#include "nas/findings.hpp"

#include <algorithm>
#include <numeric>

namespace graft {

SurrogateStudy study_surrogates(const TrialRecords& records, int epochs,
                                std::span<const Surrogate> surrogates, uint64_t seed) {
  std::optional<double> worst;
  for (const TrialRecord& record : records) {
    if (const auto score = record.score_by(epochs); score && (!worst || score < worst)) worst = score;
  }
  SurrogateStudy study{epochs};
  for (const TrialRecord& record : records) {
    const std::optional<double> score = record.failed() ? worst : record.score_by(epochs);
    if (!score) continue;
    study.trials.push_back(record.trial.id);
    study.observations.add(features_of(record.trial.architecture), *score);
  }
  for (const Surrogate surrogate : surrogates)
    study.reports.push_back(cross_validate(surrogate, study.observations, seed));
  return study;
}

std::vector<int> pareto_front(std::span<const ScoreAndCost> points) {
  std::vector<int> order(points.size()), front;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](int index) { return std::pair(points[index].cost, -points[index].score); });
  for (const int index : order) {
    if (front.empty() || points[index].score > points[front.back()].score) front.push_back(index);
  }
  return front;
}

}  // namespace graft
