// The default search. Each round starts the candidates that a surrogate finds most promising, and finishes
// the best of those that were started before. The winner is one that was trained whole.
#pragma once

#include "nas/strategy.hpp"

namespace graft {

SearchResult search_adaptively(const SearchProblem& problem, Evaluator& evaluator);

}  // namespace graft
