#include "nas/tree_ensembles.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "nas/regression_tree.hpp"

namespace graft {
namespace {

constexpr int kBoostingRounds = 50;
constexpr int kBoostedDepth = 3;

// As many rows as there are weights, drawn with replacement.
std::vector<int> draw_rows(std::vector<double> weights, Random& random) {
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  std::vector<int> rows(weights.size());
  for (int& row : rows) {
    row = std::ranges::lower_bound(weights, random.uniform() * weights.back()) - weights.begin();
  }
  return rows;
}

// Absolute errors as fractions of the largest.
std::vector<double> linear_losses(const Regressor& tree, const Observations& observations) {
  std::vector<double> losses(observations.size());
  for (int row = 0; row < observations.size(); ++row) {
    losses[row] = std::abs(tree(observations.features[row]) - observations.scores[row]);
  }
  if (const double largest = std::ranges::max(losses); largest > 0) {
    for (double& loss : losses) loss /= largest;
  }
  return losses;
}

// Weights then sum to 1, and no row drops out for good.
void normalise(std::vector<double>& weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight = std::max(weight / total, std::numeric_limits<double>::epsilon());
}

struct Voter {
  Regressor tree;
  double weight;
};

double weighted_median(const std::vector<Voter>& voters, std::span<const double> features) {
  std::vector<std::pair<double, double>> votes;
  votes.reserve(voters.size());
  double remaining = 0;
  for (const Voter& voter : voters) {
    votes.emplace_back(voter.tree(features), voter.weight);
    remaining += voter.weight / 2;
  }
  std::ranges::sort(votes);
  auto vote = votes.begin();
  for (; vote->second < remaining; ++vote) remaining -= vote->second;
  return vote->first;
}

}  // namespace

Regressor fit_bagged_trees(const Observations& observations, int tree_count, Random& random) {
  const std::vector<double> equal_weights(observations.size(), 1.0);
  std::vector<Regressor> trees(tree_count);
  for (Regressor& tree : trees) tree = fit_tree(observations, draw_rows(equal_weights, random), {}, random);
  return [trees = std::move(trees)](std::span<const double> features) {
    double sum = 0;
    for (const Regressor& tree : trees) sum += tree(features);
    return sum / trees.size();
  };
}

Regressor fit_adaboost(const Observations& observations, Random& random) {
  std::vector<double> weights(observations.size(), 1.0);
  std::vector<Voter> voters;
  for (int round = 0; round < kBoostingRounds; ++round) {
    normalise(weights);
    Regressor tree = fit_tree(observations, draw_rows(weights, random), {.max_depth = kBoostedDepth}, random);
    const std::vector<double> losses = linear_losses(tree, observations);
    const double mean_loss = std::inner_product(weights.begin(), weights.end(), losses.begin(), 0.0);
    // A perfect tree ends the boosting, and so does a useless one, which is kept only for want of another.
    if (mean_loss == 0 || mean_loss >= 0.5) {
      if (mean_loss == 0 || voters.empty()) voters.push_back({std::move(tree), 1.0});
      break;
    }
    const double beta = mean_loss / (1 - mean_loss);
    voters.push_back({std::move(tree), -std::log(beta)});
    for (int row = 0; row < observations.size(); ++row) weights[row] *= std::pow(beta, 1 - losses[row]);
  }
  return [voters = std::move(voters)](std::span<const double> features) {
    return weighted_median(voters, features);
  };
}

}  // namespace graft
