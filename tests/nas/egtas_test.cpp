// The paper's strategy.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "tests/nas/fake_evaluator.hpp"

namespace graft {
namespace {

Outcome measure(const Trial& trial, int epochs) { return steady(objective(trial.architecture), epochs); }

SearchResult egtas(const SearchSpace& space, const Options& options, Train train) {
  FakeEvaluator evaluator(std::move(train));
  return run_strategy(Strategy::egtas, problem_of(space, options), evaluator);
}

std::vector<Architecture> sampled(const SearchResult& result) {
  std::vector<Architecture> architectures;
  architectures.reserve(result.trials.size());
  for (const TrialRecord& record : result.trials) architectures.push_back(record.trial.architecture);
  return architectures;
}

TEST_CASE("the winner beats the mean of the samples") {
  constexpr int kSearches = 30;
  int wins = 0;
  int unmeasured = 0;
  for (uint64_t seed = 0; seed < kSearches; ++seed) {
    double total = 0;
    const auto result = egtas(SearchSpace::paper(), {.seed = seed}, [&](const Trial& trial, int) {
      const double score = objective(trial.architecture, seed);
      total += score;
      return steady(score, 1);
    });
    wins += objective(result.winner, seed) > total / result.trials.size();
    unmeasured += !result.winner_trial;
  }
  CHECK(wins >= kSearches - 3);
  CHECK(unmeasured > 0);
}

TEST_CASE("on a smooth objective the winner beats every sample") {
  const auto slope = [](const Architecture& architecture) {
    return 0.5 + 0.01 * (architecture[Gene::pe] - architecture[Gene::attn] + architecture[Gene::topology] +
                         architecture[Gene::scale] - architecture[Gene::gnn]);
  };
  const auto result = egtas(SearchSpace::paper(), {},
                            [&](const Trial& trial, int) { return steady(slope(trial.architecture), 1); });
  CHECK(result.surrogate == Surrogate::gaussian_process);
  CHECK(!result.winner_trial);
  CHECK(std::abs(result.predicted_score - slope(result.winner)) < 1e-3);
  for (const Architecture& sample : sampled(result)) CHECK(slope(result.winner) > slope(sample));
}

TEST_CASE("each sample is a distinct model, trained once, and all six surrogates are reported") {
  const auto space = SearchSpace::paper().restricted_by("gnn=none/gin,pe=le,attn=se,scale=mini/small/middle");
  int calls = 0;
  std::set<Architecture> models;
  const auto result = egtas(space, {.budget = 40, .epochs = 3}, [&](const Trial& trial, int epochs) {
    CHECK(trial.id == calls++);
    CHECK(epochs == 3);
    models.insert(space.canonical(trial.architecture));
    return measure(trial, epochs);
  });
  CHECK(calls == 40);
  CHECK(models.size() == 40);
  CHECK(std::ranges::includes(space.models(), models));
  CHECK(std::ranges::binary_search(space.models(), result.winner));
  REQUIRE(std::ranges::equal(result.study.reports, kPaperSurrogates, {}, &CrossValidation::surrogate));
  const double chosen_error = result.study.reports[static_cast<int>(result.surrogate.value())].mse.value();
  for (const CrossValidation& report : result.study.reports) CHECK(chosen_error <= report.mse.value());
}

TEST_CASE("the seed fixes the search") {
  const auto run = [](uint64_t seed) { return egtas(SearchSpace::paper(), {.seed = seed}, measure); };
  const auto first = run(7);
  const auto again = run(7);
  CHECK(sampled(first) == sampled(again));
  CHECK(std::ranges::equal(first.study.reports, again.study.reports, {}, &CrossValidation::mse,
                           &CrossValidation::mse));
  CHECK(first.winner == again.winner);
  CHECK(first.predicted_score == again.predicted_score);
  CHECK(sampled(first) != sampled(run(8)));
}

TEST_CASE("a small space is trained exhaustively, and its best model wins") {
  const auto space = SearchSpace::paper().restricted_by("topology=jk,pe=le,attn=se,scale=mini");
  for (uint64_t seed = 0; seed < 5; ++seed) {
    const auto result = egtas(space, {.budget = 500, .seed = seed}, measure);
    CHECK(result.trials.size() == 5 * 3 + 1);
    CHECK(result.trials[result.winner_trial.value()].trial.architecture == result.winner);
    for (const Architecture& model : space.models()) CHECK(objective(result.winner) >= objective(model));
  }
}

TEST_CASE("very few samples still give a winner") {
  for (const int samples : {1, 2, 3}) {
    const auto result = egtas(SearchSpace::paper(), {.samples = samples}, measure);
    CHECK(std::ssize(result.trials) == samples);
    CHECK(std::isfinite(result.predicted_score));
    CHECK(result.study.reports.front().mse.has_value() == (samples > 1));
    if (samples == 1) CHECK(result.winner_trial == 0);
  }
}

TEST_CASE("with equal scores a measured architecture wins") {
  for (const double score : {0.7, 0.0, -0.3}) {
    const auto result = egtas(SearchSpace::paper(), {}, [&](const Trial&, int) { return steady(score, 1); });
    CHECK(result.winner_trial == 0);
    CHECK(result.predicted_score == score);
    for (const CrossValidation& report : result.study.reports) CHECK(!report.tau);
  }
}

TEST_CASE("failures are recorded, and steer the search away") {
  // The scores alone lead straight to the scale that fails.
  const auto advance = [](const Trial& trial, int) -> Outcome {
    if (trial.architecture.scale() == Scale::large) return {.failure = "does not fit"};
    return steady(-1 + 0.1 * trial.architecture[Gene::scale] + 0.001 * trial.architecture[Gene::pe], 1);
  };
  for (uint64_t seed = 0; seed < 10; ++seed) {
    const auto result = egtas(SearchSpace::paper(), {.seed = seed}, advance);
    CHECK(result.winner.scale() == Scale::middle);
    CHECK(result.trials.size() == 30);
    for (const auto& [trial, outcome] : result.trials) {
      CHECK((outcome.failure == "does not fit") == (trial.architecture.scale() == Scale::large));
    }
  }
}

}  // namespace
}  // namespace graft
