// What every strategy promises, and what the adaptive one adds.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "data/input_error.hpp"
#include "tests/nas/fake_evaluator.hpp"

namespace graft {
namespace {

constexpr Strategy kStrategies[]{Strategy::adaptive, Strategy::egtas, Strategy::random};

SearchSpace mini_space() { return SearchSpace::paper().restricted_by("scale=mini,pe=none/le/dc"); }

// A curve that rises to the objective.
Train learning(uint64_t landscape = 0) {
  return [=](const Trial& trial, int epochs) {
    Outcome outcome;
    for (int epoch = 1; epoch <= epochs; ++epoch)
      outcome.scores.push_back(objective(trial.architecture, landscape) - std::exp(-epoch));
    return outcome;
  };
}

SearchResult searched(Strategy strategy, const Options& options, const Train& train = learning()) {
  FakeEvaluator evaluator(train);
  return run_strategy(strategy, problem_of(mini_space(), options), evaluator);
}

TEST_CASE("the adaptive search keeps within its budget and samples, and its winner was trained whole") {
  Random random(0, Purpose::generated_data);
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const Options options{seed % 2 == 0 ? kMaxTrials : 1 + random.below(12), 1 + random.below(12),
                          1 + random.below(12), seed};
    CAPTURE(seed);
    const SearchResult result = searched(Strategy::adaptive, options);
    const double cost = cost_in_trainings(result.trials, options.epochs);
    CHECK(cost <= options.budget);
    CHECK(std::ssize(result.trials) <= options.samples);
    CHECK((cost > options.budget - 1 || std::ssize(result.trials) == options.samples));
    const TrialRecord& winner = result.trials.at(result.winner_trial.value());
    CHECK(winner.trial.architecture == result.winner);
    CHECK(winner.epochs() == options.epochs);
    std::set<Architecture> distinct;
    for (const TrialRecord& record : result.trials) distinct.insert(record.trial.architecture);
    CHECK(distinct.size() == result.trials.size());
  }
}

TEST_CASE("it finishes the better candidates, and lets the others go") {
  FakeEvaluator evaluator(learning());
  const SearchResult result =
      run_strategy(Strategy::adaptive, problem_of(mini_space(), {.epochs = 10}), evaluator);
  std::map<int, std::vector<double>> by_epochs;
  for (const TrialRecord& record : result.trials)
    by_epochs[record.epochs()].push_back(objective(record.trial.architecture));
  REQUIRE(by_epochs.size() == 2);
  const auto median = [](std::vector<double> values) {
    std::ranges::sort(values);
    return values.at(values.size() / 2);
  };
  CHECK(median(by_epochs[10]) > median(by_epochs[6]));
  CHECK(result.trials.size() > 30);
  CHECK(evaluator.abandoned.size() > 5);
}

TEST_CASE("on landscapes of unordered genes it beats the other strategies at the same cost") {
  std::map<Strategy, double> totals;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    for (const Strategy strategy : kStrategies)
      totals[strategy] +=
          objective(searched(strategy, {.epochs = 5, .seed = seed}, learning(seed)).winner, seed) / 12;
  }
  CHECK(totals[Strategy::adaptive] > totals[Strategy::egtas] + 0.01);
  CHECK(totals[Strategy::adaptive] > totals[Strategy::random] + 0.01);
}

TEST_CASE("it learns that a gene which starts well ends badly") {
  const Train misleading = [](const Trial& trial, int epochs) {
    const bool hasty = trial.architecture.has(Gene::attn, "mask");
    Outcome outcome = steady(objective(trial.architecture) + (hasty ? 0.03 : 0), epochs);
    if (epochs == 10 && !hasty) outcome.scores.back() += 0.3;
    return outcome;
  };
  for (uint64_t seed = 0; seed < 8; ++seed)
    CHECK(!searched(Strategy::adaptive, {.epochs = 10, .seed = seed}, misleading)
               .winner.has(Gene::attn, "mask"));
}

TEST_CASE("random search's best sample wins") {
  const SearchResult result = searched(Strategy::random, {.budget = 70});
  CHECK(result.trials.size() == 70);
  for (const TrialRecord& record : result.trials)
    CHECK(objective(result.winner) >= objective(record.trial.architecture));
}

TEST_CASE("a candidate that fails late, or whose score is not finite, never wins") {
  const Train fragile = [](const Trial& trial, int epochs) {
    const bool fails = trial.id != 1;
    Outcome outcome = steady(fails ? 1 : 0, epochs);
    if (fails && epochs == 5) outcome.scores.back() = trial.id % 2 == 0 ? NAN : INFINITY;
    return outcome;
  };
  for (const Strategy strategy : kStrategies) {
    const SearchResult result = searched(strategy, {.samples = 4, .epochs = 5}, fragile);
    CHECK(result.winner_trial == 1);
    CHECK(result.trials[0].outcome.failure == "its score is nan");
  }
}

TEST_CASE("if every candidate fails, the first failure is thrown") {
  const auto fail = [](const Trial& trial, int) {
    return Outcome{.failure = trial.id == 0 ? "diverged" : "other"};
  };
  for (const Strategy strategy : kStrategies)
    CHECK_THROWS_WITH_AS(searched(strategy, {.epochs = 5}, fail), doctest::Contains("diverged"),
                         std::runtime_error);
}

TEST_CASE("no trial and no winner is outside the list of models, or refused by the evaluator") {
  const auto is_best_gnn = [](const Architecture& model) { return model.gnn() == Gnn::gin; };
  const auto has_mask = [](const Architecture& model) { return model.has(Gene::attn, "mask"); };
  for (const Strategy strategy : kStrategies) {
    FakeEvaluator evaluator([](const Trial& trial, int epochs) {
      return steady(trial.architecture[Gene::attn] - std::abs(trial.architecture[Gene::gnn] - 4), epochs);
    });
    evaluator.refuses = has_mask;
    SearchProblem problem = problem_of(mini_space(), {.epochs = 5});
    std::erase_if(problem.models, is_best_gnn);
    const SearchResult result = run_strategy(strategy, problem, evaluator);
    CHECK(result.trials.size() >= 30);
    CHECK((!is_best_gnn(result.winner) && !has_mask(result.winner)));
    for (const auto& [trial, outcome] : result.trials)
      CHECK((!is_best_gnn(trial.architecture) && !has_mask(trial.architecture)));
    evaluator.refuses = [](const Architecture&) { return true; };
    CHECK_THROWS_AS(run_strategy(strategy, problem, evaluator), NoneAdmitted);
  }
}

TEST_CASE("whenever the time runs out, there is a winner") {
  for (const Strategy strategy : kStrategies) {
    for (int trainings = 1; trainings < 12; ++trainings) {
      FakeEvaluator evaluator(learning());
      evaluator.trainings_left = trainings;
      const SearchResult result =
          run_strategy(strategy, problem_of(mini_space(), {.budget = 100, .epochs = 5}), evaluator);
      CHECK(result.trials.size() <= 32);
      CHECK(std::isfinite(result.predicted_score));
      if (strategy != Strategy::egtas)
        CHECK(result.trials[result.winner_trial.value()].epochs() == best_of_longest(result.trials).epochs());
    }
  }
}

TEST_CASE("an ablation fixes its genes at values that the seed draws") {
  std::set<Architecture> firsts;
  for (uint64_t seed = 0; seed < 30; ++seed) {
    SearchProblem macro = problem_of(mini_space(), {.seed = seed}), micro = macro;
    fix_genes(fixed_genes(Ablation::macro), macro);
    fix_genes(fixed_genes(Ablation::micro), micro);
    CHECK(macro.models.size() == (macro.models[0].gnn() == Gnn::none ? 4 : 12));
    CHECK(micro.models.size() == 6 * 3 * 8);
    firsts.insert(macro.models[0]);
  }
  CHECK(firsts.size() > 20);
}

TEST_CASE("numbers out of range are refused before any training") {
  for (const Options options :
       {Options{.samples = 0}, {.samples = kMaxTrials + 1}, {.budget = 0}, {.epochs = 0}})
    CHECK_THROWS_AS(searched(Strategy::adaptive, options, nullptr), InputError);
}

}  // namespace
}  // namespace graft
