// The EGTAS search: train a uniform sample of models briefly, fit the surrogate that cross-validates best
// to their scores, and evolve a winner against that surrogate.
#pragma once

#include "nas/strategy.hpp"

namespace graft {

SearchResult search_egtas(const SearchProblem& problem, Evaluator& evaluator);

}  // namespace graft
