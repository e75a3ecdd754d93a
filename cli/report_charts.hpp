// The report's charts.
#pragma once

#include "cli/chart.hpp"
#include "cli/report.hpp"

namespace graft::cli {

// In the terms that the search ranked by; nothing for one that failed.
std::optional<double> ranked_score(const Json& trial);

Chart trial_curves(const ReportFacts& facts);
Chart final_curve(const ReportFacts& facts);
Chart predicted_against_measured(const ReportFacts& facts);
// `cost` is a key of the search's `pareto`.
Chart score_against_cost(const ReportFacts& facts, const char* cost, const char* label, double unit);

}  // namespace graft::cli
