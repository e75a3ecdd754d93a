// Usage: search_replay TABLE [REPLAYS]. Runs the product's strategies on a table of learning curves, and
// prints Markdown. Replay i has seed i, sees the table's seed i mod 2, and is scored on the other.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/search/curve_table.hpp"
#include "engine/names.hpp"

namespace graft::bench {
namespace {

constexpr int kDefaultReplays = 200, kPaperBudget = 30;

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

// The mean and its standard error.
std::string estimate(const std::vector<double>& values, int digits) {
  if (values.size() < 2) return "undefined";
  const double mean = mean_of(values), count = static_cast<double>(values.size());
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return fmt::format("{:.{}f} ± {:.{}f}", mean, digits, std::sqrt(squares / (count - 1) / count), digits);
}

void print_replays(const CurveTable& table, int replays, Strategy strategy, int budget, Ablation ablation) {
  constexpr const char* kSpaces[]{"whole", "macro", "micro"};
  std::vector<double> valid, test, trials, cost;
  for (int replay = 0; replay < replays; ++replay) {
    SearchProblem problem = table.problem(budget, replay);
    fix_genes(fixed_genes(ablation), problem);
    TableEvaluator evaluator(table, replay % kTableSeeds);
    const SearchResult result = run_strategy(strategy, problem, evaluator);
    const TabulatedRun& unseen = table.run(result.winner, (replay + 1) % kTableSeeds);
    valid.push_back(table.sign * std::ranges::max(unseen.valid));
    test.push_back(table.sign * unseen.test);
    trials.push_back(static_cast<double>(result.trials.size()));
    cost.push_back(cost_in_trainings(result.trials, table.epochs));
  }
  fmt::print("| {} | {} | {} | {:.1f} | {:.1f} | {} | {} |\n", name_of(strategy),
             kSpaces[static_cast<int>(ablation)], budget, mean_of(cost), mean_of(trials), estimate(valid, 4),
             estimate(test, 4));
}

void print_strategies(const CurveTable& table, int replays) {
  fmt::print(
      "| strategy | space | budget | cost | trials | valid {0} | test {0} |\n|---|---|---|---|---|---|---|\n",
      table.metric);
  for (const int budget : {1, 12, kPaperBudget}) {
    for (const Strategy strategy : {Strategy::random, Strategy::egtas, Strategy::adaptive}) {
      if (budget > 1 || strategy == Strategy::random)
        print_replays(table, replays, strategy, budget, Ablation::none);
    }
  }
  for (const Strategy strategy : {Strategy::egtas, Strategy::adaptive}) {
    for (const Ablation ablation : {Ablation::macro, Ablation::micro})
      print_replays(table, replays, strategy, kPaperBudget, ablation);
  }
}

// The paper's study: of 50 models, fit on 45 and predict 5.
void print_surrogates(const CurveTable& table) {
  constexpr int kDraws = 10, kModels = 50, kHeldOut = 5;
  std::map<Surrogate, std::vector<double>> taus, errors;
  for (int draw = 0; draw < kDraws; ++draw) {
    TableEvaluator evaluator(table, draw % kTableSeeds);
    const Observations all =
        run_strategy(Strategy::random, table.problem(kModels, draw), evaluator).study.observations;
    if (all.size() < kModels) return;
    Observations kept;
    for (int row = kHeldOut; row < kModels; ++row) kept.add(all.features[row], all.scores[row]);
    for (const Surrogate surrogate : kAllSurrogates) {
      const Regressor regressor = fit_surrogate(surrogate, kept, draw);
      std::vector<double> predicted(kHeldOut), squares(kHeldOut);
      for (int row = 0; row < kHeldOut; ++row) {
        predicted[row] = regressor(all.features[row]);
        squares[row] = std::pow(predicted[row] - all.scores[row], 2);
      }
      errors[surrogate].push_back(mean_of(squares));
      if (const auto tau = kendall_tau(predicted, std::span(all.scores).first(kHeldOut)))
        taus[surrogate].push_back(*tau);
    }
  }
  fmt::print("\n| surrogate | Kendall's tau | MSE |\n|---|---|---|\n");
  for (const Surrogate surrogate : kAllSurrogates)
    fmt::print("| {} | {} | {} |\n", surrogate_name(surrogate), estimate(taus[surrogate], 2),
               estimate(errors[surrogate], 5));
}

}  // namespace
}  // namespace graft::bench

int main(int count, char** arguments) {
  using namespace graft::bench;
  try {
    const int replays = count == 3 ? std::stoi(arguments[2]) : kDefaultReplays;
    if (count < 2 || count > 3 || replays < 2)
      throw graft::InputError("usage: search_replay TABLE [REPLAYS, at least 2]");
    const CurveTable table = graft::naming_file(arguments[1], [&] { return CurveTable(arguments[1]); });
    fmt::print("{} models of {} epochs, {} replays\n\n", table.runs.size(), table.epochs, replays);
    print_strategies(table, replays);
    print_surrogates(table);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "search_replay: %s\n", error.what());
    return 1;
  }
}
