#include "nas/surrogates.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "data/random.hpp"
#include "nas/gaussian_process.hpp"
#include "nas/gene_effects.hpp"
#include "nas/regression_tree.hpp"
#include "nas/tree_ensembles.hpp"

namespace graft {
namespace {

constexpr int kFolds = 5;
constexpr int kBaggingTrees = 10;
constexpr int kForestTrees = 100;

Regressor fit(Surrogate surrogate, const Observations& observations, Random random) {
  if (surrogate == Surrogate::gaussian_process) return fit_gaussian_process(observations);
  if (surrogate == Surrogate::gene_effects) return fit_gene_effects(observations);
  if (surrogate == Surrogate::adaboost) return fit_adaboost(observations, random);
  // With all features at each split, a random forest differs from bagging only in size.
  if (surrogate == Surrogate::random_forest) return fit_bagged_trees(observations, kForestTrees, random);
  if (surrogate == Surrogate::bagging) return fit_bagged_trees(observations, kBaggingTrees, random);
  std::vector<int> rows(observations.size());
  std::iota(rows.begin(), rows.end(), 0);
  return fit_tree(observations, std::move(rows), {.random_thresholds = surrogate == Surrogate::extra_tree},
                  random);
}

int sign(double value) { return (value > 0) - (value < 0); }

}  // namespace

std::string_view surrogate_name(Surrogate surrogate) {
  static constexpr std::array<std::string_view, kAllSurrogates.size()> kNames{
      "decision_tree", "extra_tree",       "bagging",     "random_forest",
      "adaboost",      "gaussian_process", "gene_effects"};
  return kNames[static_cast<int>(surrogate)];
}

Regressor fit_surrogate(Surrogate surrogate, const Observations& observations, uint64_t seed) {
  return fit(surrogate, observations, Random(seed, Purpose::surrogate));
}

CrossValidation cross_validate(Surrogate surrogate, const Observations& observations, uint64_t seed) {
  const int count = observations.size();
  if (count < 2) return {surrogate};
  std::vector<double> predictions(count);
  double squared_error = 0;
  for (int fold = 0; fold < std::min(kFolds, count); ++fold) {
    Observations kept;
    for (int row = 0; row < count; ++row) {
      if (row % kFolds != fold) kept.add(observations.features[row], observations.scores[row]);
    }
    const Regressor regressor = fit(surrogate, kept, Random(seed, Purpose::surrogate, 1 + fold));
    for (int row = fold; row < count; row += kFolds) {
      predictions[row] = regressor(observations.features[row]);
      squared_error += std::pow(predictions[row] - observations.scores[row], 2);
    }
  }
  return {surrogate, squared_error / count, kendall_tau(observations.scores, predictions), predictions};
}

Surrogate lowest_error(std::span<const CrossValidation> reports) {
  const auto error = [](const CrossValidation& report) {
    return report.mse.value_or(std::numeric_limits<double>::infinity());
  };
  return std::ranges::min_element(reports, {}, error)->surrogate;
}

std::optional<double> kendall_tau(std::span<const double> x, std::span<const double> y) {
  double concordance = 0;
  double untied_x = 0;
  double untied_y = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      concordance += sign(x[i] - x[j]) * sign(y[i] - y[j]);
      untied_x += x[i] != x[j];
      untied_y += y[i] != y[j];
    }
  }
  if (untied_x == 0 || untied_y == 0) return std::nullopt;
  return concordance / std::sqrt(untied_x * untied_y);
}

}  // namespace graft
