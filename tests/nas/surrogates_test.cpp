// The surrogates against the stored answers of scikit-learn and SciPy; write_surrogate_fixture.py makes them.
#include "nas/surrogates.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

namespace graft {
namespace {

using nlohmann::json;
using Series = std::vector<double>;

const json& fixture() {
  static const json answers = json::parse(std::ifstream(GRAFT_FIXTURES "/surrogates.json"));
  return answers;
}

void for_each_case(const std::function<void(const Observations&, const json&)>& check) {
  REQUIRE(fixture().at("cases").size() == 3);
  for (const auto& item : fixture().at("cases").items()) {
    INFO(item.key());
    check({item.value().at("features"), item.value().at("scores")}, item.value());
  }
}

Series predict(const Regressor& regressor, const json& queries) {
  Series predictions;
  for (const json& query : queries) predictions.push_back(regressor(query.get<Series>()));
  return predictions;
}

TEST_CASE("the Gaussian process predicts as scikit-learn's does") {
  for_each_case([](const Observations& observations, const json& answers) {
    const Series ours =
        predict(fit_surrogate(Surrogate::gaussian_process, observations, 0), answers.at("queries"));
    const Series theirs = answers.at("process_predictions");
    // What is left is the tolerance of scikit-learn's optimiser.
    const auto [lowest, highest] = std::ranges::minmax(observations.scores);
    for (size_t query = 0; query < ours.size(); ++query) {
      CHECK(std::abs(ours[query] - theirs[query]) < 1e-5 * (highest - lowest));
    }
    const CrossValidation report = cross_validate(Surrogate::gaussian_process, observations, 0);
    CHECK(std::abs(report.mse.value() / answers.at("process_mse").get<double>() - 1) < 1e-5);
    CHECK(std::abs(report.tau.value() - answers.at("process_tau").get<double>()) < 1e-12);
  });
}

// Both break ties between features at random, so a query has a set of answers, often of one.
TEST_CASE("over many seeds the decision tree gives exactly the predictions that scikit-learn's gives") {
  for_each_case([](const Observations& observations, const json& answers) {
    const std::vector<std::set<double>> theirs = answers.at("tree_predictions");
    std::vector<std::set<double>> ours(theirs.size());
    for (int seed = 0; seed < 1000; ++seed) {
      const Series predictions =
          predict(fit_surrogate(Surrogate::decision_tree, observations, seed), answers.at("queries"));
      for (size_t query = 0; query < ours.size(); ++query) ours[query].insert(predictions[query]);
    }
    for (size_t query = 0; query < ours.size(); ++query) CHECK(ours[query] == theirs[query]);
  });
}

TEST_CASE("cross-validated errors have scikit-learn's mean and spread over seeds") {
  for_each_case([](const Observations& observations, const json& answers) {
    for (const Surrogate surrogate : kPaperSurrogates) {
      if (surrogate == Surrogate::gaussian_process) continue;
      const std::string name(surrogate_name(surrogate));
      const json& theirs = answers.at("mse").at(name);
      const int seeds = theirs.at("seeds");
      const double their_mean = theirs.at("mean");
      const double their_deviation = theirs.at("deviation");
      double sum = 0;
      double squares = 0;
      for (int seed = 0; seed < seeds; ++seed) {
        const double mse = cross_validate(surrogate, observations, seed).mse.value();
        sum += mse;
        squares += mse * mse;
      }
      const double mean = sum / seeds;
      const double deviation = std::sqrt((squares - sum * mean) / (seeds - 1));
      const double standard_error = their_deviation * std::sqrt(2.0 / seeds);
      INFO(name, ": ", mean, " +- ", deviation, " against ", their_mean, " +- ", their_deviation);
      CHECK(std::abs(mean - their_mean) < 3.5 * standard_error);
      CHECK(std::abs(std::log(deviation / their_deviation)) < 3.5 / std::sqrt(seeds));
    }
  });
}

TEST_CASE("Kendall's tau-b is SciPy's, with and without ties") {
  REQUIRE(!fixture().at("rankings").empty());
  for (const json& ranking : fixture().at("rankings")) {
    const double tau = kendall_tau(ranking.at("x").get<Series>(), ranking.at("y").get<Series>()).value();
    CHECK(std::abs(tau - ranking.at("tau").get<double>()) < 1e-14);
  }
}

TEST_CASE("Kendall's tau is undefined for a constant series") {
  CHECK(!kendall_tau(Series{1, 1, 1}, Series{1, 2, 3}));
  CHECK(!kendall_tau(Series{1, 2, 3}, Series{1, 1, 1}));
  CHECK(!kendall_tau(Series{1}, Series{2}));
}

TEST_CASE("every surrogate takes one, two or three observations, and constant scores") {
  for (const Surrogate surrogate : kPaperSurrogates) {
    for (const int count : {1, 2, 3, 12}) {
      INFO(surrogate_name(surrogate), " on ", count);
      Observations constant;
      Observations rising;
      for (int row = 0; row < count; ++row) {
        constant.add(Series{1.0 * row, 2}, 0.7);
        rising.add(Series{1.0 * row, 2}, 0.1 * row);
      }
      CHECK(std::abs(fit_surrogate(surrogate, constant, 0)(Series{0, 2}) - 0.7) < 1e-6);
      CHECK(!cross_validate(surrogate, constant, 0).tau);
      CHECK(std::isfinite(fit_surrogate(surrogate, rising, 0)(Series{0.5, 3})));
      const std::optional<double> mse = cross_validate(surrogate, rising, 0).mse;
      CHECK((count == 1 ? !mse : std::isfinite(mse.value())));
    }
  }
}

TEST_CASE("a tree averages rows that no feature tells apart") {
  const Observations observations{{{1}, {1}, {2}}, {1, 2, 5}};
  CHECK(fit_surrogate(Surrogate::decision_tree, observations, 0)(Series{1}) == 1.5);
  CHECK(fit_surrogate(Surrogate::extra_tree, observations, 0)(Series{1}) == 1.5);
}

TEST_CASE("the lowest error is chosen, whatever tau says, and the earliest among equals") {
  const std::vector<CrossValidation> reports{{Surrogate::decision_tree},
                                             {Surrogate::extra_tree, 0.3, 0.9},
                                             {Surrogate::bagging, 0.2, 0.1},
                                             {Surrogate::adaboost, 0.2, 0.5}};
  CHECK(lowest_error(reports) == Surrogate::bagging);
}

}  // namespace
}  // namespace graft
