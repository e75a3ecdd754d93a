// Whole trainings of distinct models, drawn uniformly: random search, and the start of EGTAS.
#pragma once

#include "data/random.hpp"
#include "nas/strategy.hpp"

namespace graft {

TrialRecords train_samples(const SearchProblem& problem, Evaluator& evaluator, Random& random);

// The best sample wins.
SearchResult search_randomly(const SearchProblem& problem, Evaluator& evaluator);

}  // namespace graft
