// What a search's trials show beside the winner.
#pragma once

#include "nas/surrogates.hpp"
#include "nas/trial_records.hpp"

namespace graft {

// The trials that have a score after `epochs`, and those that failed. These take the worst score of the
// others: left out, their neighbours would be predicted from the successes alone.
struct SurrogateStudy {
  int epochs = 0;
  std::vector<int> trials;  // one for each observation
  Observations observations;
  std::vector<CrossValidation> reports;
};

// It has no observations if no trial has such a score, and then there must be no `surrogates`.
SurrogateStudy study_surrogates(const TrialRecords& records, int epochs,
                                std::span<const Surrogate> surrogates, uint64_t seed);

struct ScoreAndCost {
  double score = 0, cost = 0;
};

// The points that no other matches in one respect and beats in the other, cheapest first. Of equal ones, the
// earliest.
std::vector<int> pareto_front(std::span<const ScoreAndCost> points);

}  // namespace graft
