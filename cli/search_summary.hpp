// What a search found, as result.json has it under `search`, and as the report shows it.
#pragma once

#include "cli/trial_runner.hpp"

namespace graft::cli {

Json search_summary(const SearchSettings& settings, const SearchProblem& problem, const SearchResult& result,
                    const TrialRunner& trials, Metric metric);
void note_search(const Json& summary, const Architecture& winner);

}  // namespace graft::cli
