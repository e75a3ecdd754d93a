// The gene_effects surrogate, the Pareto front and the latency screen.
#include <doctest/doctest.h>

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "nas/gene_effects.hpp"
#include "nas/latency_screen.hpp"
#include "tests/nas/fake_evaluator.hpp"

namespace graft {
namespace {

std::vector<Architecture> shuffled_models(const SearchSpace& space) {
  std::vector<Architecture> models = space.models();
  Random(0, Purpose::generated_data).shuffle(models);
  return models;
}

TEST_CASE("gene_effects is the Gaussian process whose kernel asks only which genes are equal") {
  const std::vector<Architecture> models = shuffled_models(
      SearchSpace::paper().restricted_by("combine=before,gnn=gcn/sage/gin,pe=none,attn=none/se,scale=mini"));
  const auto kernel = [&](int first, int second) {
    const auto likeness = [&](Gene gene, int values) {
      return (models[first][gene] == models[second][gene]) - 1.0 / values;
    };
    const double a = likeness(Gene::topology, 4), b = likeness(Gene::gnn, 3), c = likeness(Gene::attn, 2);
    return 10 + (a + b + c) / (3 / 4.0 + 2 / 3.0 + 1 / 2.0) +
           0.2 * (a * b + a * c + b * c) / (1 / 2.0 + 3 / 8.0 + 1 / 3.0);
  };
  constexpr int kMeasured = 9;
  GeneEffects effects(models);
  std::vector<int> measured;
  Eigen::VectorXd scores(kMeasured);
  for (int model = 0; model < kMeasured; ++model) {
    effects.will_measure(measured.emplace_back(model));
    scores[model] = objective(models[model]);
  }
  const Eigen::MatrixXd covariances = Eigen::MatrixXd::NullaryExpr(kMeasured, std::ssize(models), kernel);
  const Eigen::MatrixXd influence =
      (covariances.leftCols(kMeasured) + 0.5 * Eigen::MatrixXd::Identity(kMeasured, kMeasured))
          .llt()
          .solve(covariances);
  const std::vector<double> predicted = effects.predict(measured, {scores.data(), kMeasured});
  for (int model = 0; model < std::ssize(models); ++model) {
    const double expected =
        scores.mean() + influence.col(model).dot((scores.array() - scores.mean()).matrix());
    CHECK(std::abs(predicted[model] - expected) < 1e-9);
    CHECK(std::abs(effects.doubt(model) -
                   std::sqrt(kernel(model, model) - influence.col(model).dot(covariances.col(model)))) <
          1e-9);
  }
}

TEST_CASE("planted effects are found within their stated deviations, and no others") {
  const std::vector<Architecture> models = shuffled_models(SearchSpace::paper().restricted_by("scale=mini"));
  Random noise(1, Purpose::generated_data);
  Observations observations;
  for (const Architecture& model : std::span(models).first(600)) {
    observations.add(features_of(model), 5 + 0.4 * (model.topology() == Topology::jk) -
                                             0.2 * model.has(Gene::pe, "svd") + 0.1 * noise.normal());
  }
  const std::vector<GeneWorth> found = gene_worth(observations);
  CHECK(found.size() == 4 + 3 + 6 + 3 + 3);
  for (const GeneWorth& worth : found) {
    const double planted = worth.value == "jk"        ? 0.3
                           : worth.gene == "topology" ? -0.1
                           : worth.value == "svd"     ? -0.2
                                                      : 0;
    CHECK(std::abs(worth.effect - planted) < 4 * worth.deviation);
    CHECK(worth.deviation < 0.03);
  }
}

TEST_CASE("the Pareto front has exactly the points that none dominates") {
  Random random(2, Purpose::generated_data);
  for (int size = 0; size < 40; ++size) {
    std::vector<ScoreAndCost> points(size);
    for (ScoreAndCost& point : points) point = {1.0 * random.below(6), 1.0 * random.below(6)};
    std::vector<int> expected;
    for (int own = 0; own < size; ++own) {
      bool beaten = false;
      for (int other = 0; other < size; ++other) {
        const double gain = points[other].score - points[own].score,
                     saving = points[own].cost - points[other].cost;
        beaten = beaten || (gain >= 0 && saving >= 0 && (gain + saving > 0 || other < own));
      }
      if (!beaten) expected.push_back(own);
    }
    std::ranges::sort(expected, {}, [&](int index) { return points[index].cost; });
    CHECK(pareto_front(points) == expected);
  }
}

TEST_CASE("the latency screen admits exactly the fast models, and measures few of the slow") {
  const auto latency = [](const Architecture& model) {
    return std::pow(2.5, model[Gene::scale]) * (1 + 0.1 * model[Gene::gnn]);
  };
  int measured = 0;
  LatencyScreen screen(1.25, [&](const Architecture& model) { return ++measured, latency(model); });
  const std::vector<Architecture> models = shuffled_models(SearchSpace::paper().restricted_by("pe=none"));
  int wrong = 0;
  for (const Architecture& model : models) wrong += screen.admits(model) != (latency(model) <= 1.25);
  CHECK(wrong == 0);
  CHECK(measured < std::ssize(models) / 2);
  CHECK(screen.fastest() == 1);
}

}  // namespace
}  // namespace graft
