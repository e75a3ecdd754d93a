#include "bench/search/curve_table.hpp"

#include <fmt/format.h>

#include <utility>

#include "data/csv.hpp"
#include "engine/names.hpp"

namespace graft::bench {
namespace {

enum Column { kArch, kSeed, kParameters, kMetric, kTest, kFirstEpoch };

}  // namespace

CurveTable::CurveTable(const std::filesystem::path& path) {
  LineReader lines(path);
  CsvParser parser(',');
  while (const std::optional<Line> line = lines.next()) {
    const std::optional<Row> row = parser.feed(*line);
    if (!row) continue;
    const std::vector<std::string>& cells = row->cells;
    const int count = static_cast<int>(cells.size()) - kFirstEpoch;
    if (count < 1 || (epochs > 0 && count != epochs))
      throw InputError(fmt::format("line {} is no row of a table of learning curves", row->line));
    if (std::exchange(epochs, count) == 0) continue;  // the header
    metric = cells[kMetric];
    sign = higher_is_better(from_name<Metric>(metric)) ? 1 : -1;
    TabulatedRun& run = runs[parse_architecture(cells[kArch])].at(std::stoi(cells[kSeed]));
    run.test = sign * std::stod(cells[kTest]);
    for (const std::string& cell : std::span(cells).subspan(kFirstEpoch))
      run.valid.push_back(sign * std::stod(cell));
  }
  if (runs.empty()) throw InputError("the table has no rows");
  for (const auto& [architecture, seeds] : runs) {
    for (const TabulatedRun& run : seeds) {
      if (std::ssize(run.valid) != epochs)
        throw InputError(to_string(architecture) + " needs one row for each of two seeds");
    }
  }
}

SearchProblem CurveTable::problem(int budget, uint64_t seed) const {
  SearchProblem problem{.space = SearchSpace::extended(), .budget = budget, .epochs = epochs, .seed = seed};
  for (const auto& item : runs) problem.models.push_back(item.first);
  for (const Gene gene : kAllGenes) {
    for (int value = 0; value < std::ssize(gene_values(gene)); ++value) {
      if (std::ranges::none_of(problem.models,
                               [&](const Architecture& model) { return model[gene] == value; }))
        problem.space = problem.space.without(gene, value);
    }
  }
  return problem;
}

std::vector<Outcome> TableEvaluator::advance(std::span<const Request> round) {
  std::vector<Outcome> outcomes;
  for (const auto& [trial, epochs] : round) {
    const std::vector<double>& valid = table_.run(trial.architecture, seed_).valid;
    outcomes.push_back({{valid.begin(), valid.begin() + epochs}});
  }
  return outcomes;
}

}  // namespace graft::bench
