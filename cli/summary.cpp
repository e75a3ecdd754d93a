#include "cli/summary.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/console.hpp"

namespace graft::cli {

std::string coverage(int fewest, int most, size_t targets) {
  if (most == 0 || std::cmp_equal(fewest, targets)) return {};
  return fmt::format(" ({}{} of {} targets)", fewest < most ? fmt::format("{} to ", fewest) : "", most,
                     targets);
}

Summary summarise(const Json& runs, const std::string& key) {
  std::vector<double> values;
  for (const Json& run : runs) {
    if (!run[key].is_null()) values.push_back(run[key]);
  }
  if (values.empty()) return {};
  Summary summary{.runs = static_cast<int>(values.size())};
  double sum = 0, squares = 0;
  for (const double value : values) sum += value;
  for (const double value : values) squares += std::pow(value - sum / summary.runs, 2);
  summary.mean = sum / summary.runs;
  if (summary.runs > 1) summary.deviation = std::sqrt(squares / (summary.runs - 1));
  return summary;
}

Summary summarise(const Json& runs, const std::string& part, size_t targets) {
  Summary summary = summarise(runs, part);
  std::vector<int> scored;
  for (const Json& run : runs) {
    if (!run[part].is_null()) scored.push_back(run[part + "_targets"]);
  }
  if (!scored.empty())
    summary.coverage = coverage(std::ranges::min(scored), std::ranges::max(scored), targets);
  return summary;
}

std::string describe(const Summary& summary, int runs) {
  std::string text = figure(summary.mean);
  if (summary.deviation) text += " ± " + figure(summary.deviation);
  if (summary.mean && runs > 1)
    text += summary.runs == runs ? fmt::format(" ({} seeds)", runs)
                                 : fmt::format(" ({} of {} seeds)", summary.runs, runs);
  return text + summary.coverage;
}

}  // namespace graft::cli
