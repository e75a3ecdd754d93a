// Metrics, label scaling and the learning-rate schedule, against values worked out by hand.
#include <doctest/doctest.h>

#include <cmath>

#include "data/input_error.hpp"
#include "data/random.hpp"
#include "engine/trainer.hpp"
#include "tests/engine/scores_of.hpp"

namespace graft {
namespace {

using doctest::Approx;
using Values = std::vector<double>;

TEST_CASE("ROC-AUC is the share of ordered pairs, with ties as halves") {
  Random random(1, Purpose::generated_data);
  for (int trial = 0; trial < 50; ++trial) {
    Values labels{0, 1}, predictions{random.uniform(), random.uniform()};
    for (int i = 0; i < trial; ++i) {
      labels.push_back(random.below(2));
      predictions.push_back(random.below(6) / 5.0);
    }
    double wins = 0, pairs = 0;
    for (size_t i = 0; i < labels.size(); ++i) {
      for (size_t j = 0; j < labels.size(); ++j) {
        if (labels[i] != 1 || labels[j] != 0) continue;
        ++pairs;
        wins += predictions[i] == predictions[j] ? 0.5 : predictions[i] > predictions[j];
      }
    }
    CHECK(roc_auc(labels, predictions).value() == Approx(wins / pairs));
  }
  CHECK_FALSE(roc_auc(Values{1, 1}, Values{0.2, 0.4}));
}

TEST_CASE("a binary score leaves out missing labels, and targets with one class") {
  const LabelSpace space{Task::binary, {{"a"}, {"b"}}};
  const Scores scores = test::scores_of(space, Values{1, 0, 0, 0, NAN, 0, 0, NAN},
                                        Values{0.6, 0.1, 0.7, 0.9, 0.0, 0.2, 0.3, 0.5});
  CHECK(scores.metrics.at(Metric::roc_auc).value.value() == Approx(0.5));
  CHECK(scores.metrics.at(Metric::roc_auc).targets == 1);
  CHECK(scores.metrics.at(Metric::accuracy).value.value() == Approx(2.0 / 3));
  CHECK(scores.cross_entropy.value() == Approx(-std::log(0.6 * 0.9 * 0.3 * 0.1 * 0.8 * 0.7) / 6));
  CHECK_FALSE(test::scores_of(space, Values{NAN, NAN}, Values{0.5, 0.5}).metrics.at(Metric::roc_auc).value);
}

TEST_CASE("regression errors are means over targets, and balanced accuracy a mean over classes") {
  const Scores errors = test::scores_of({Task::regression, {{"a"}, {"b"}}, {{}, {}}}, Values{1, 10, 2, NAN},
                                        Values{4, 12, -2, 99});
  CHECK(errors.metrics.at(Metric::rmse).value.value() == Approx((std::sqrt(12.5) + 2) / 2));
  CHECK(errors.metrics.at(Metric::mae).value.value() == Approx((3.5 + 2) / 2));

  const Scores classes = test::scores_of({Task::multiclass, {{"a", {"x", "y", "z"}}}}, Values{0, 0, 0, 1},
                                         Values{0.8, 0.1, 0.1, 0.5, 0.2, 0.3, 0.6, 0.3, 0.1, 0.2, 0.3, 0.5});
  CHECK(classes.metrics.at(Metric::accuracy).value.value() == Approx(0.75));
  CHECK(classes.metrics.at(Metric::balanced_accuracy).value.value() == Approx(0.5));
}

TEST_CASE("targets are standardised by the training part alone") {
  const Dataset dataset{.task = Task::regression,
                        .targets = {{"a"}, {"constant"}},
                        .labels = {1, 7.3, 5, 7.3, NAN, 7.3, 1000, NAN}};
  const LabelSpace space = label_space(dataset, std::vector{0, 1, 2});
  const std::vector<float> encoded = space.encode(dataset.labels);
  CHECK(std::vector(encoded.begin(), encoded.begin() + 4) == std::vector<float>{-1, 0, 1, 0});
  CHECK(std::isnan(encoded[4]));
  CHECK(space.decode(std::vector{2.0F, 9.0F}) == Values{7, 7.3});
  CHECK_THROWS_AS(label_space(dataset, std::vector{3}), InputError);
}

TEST_CASE("the learning rate rises over the warm-up and falls to zero") {
  Schedule schedule{.learning_rate = 2, .warmup = 0.1};
  CHECK(schedule.rate_at(0, 100) == Approx(0.2));
  CHECK(schedule.rate_at(9, 100) == Approx(2));
  CHECK(schedule.rate_at(55, 100) == Approx(1));
  CHECK(schedule.rate_at(99, 100) == Approx(2.0 / 90));
  CHECK(schedule.rate_at(0, 1) == Approx(2));
  schedule.warmup = 0;
  CHECK(schedule.rate_at(0, 100) == Approx(2));
  schedule.warmup = 1;
  CHECK(schedule.rate_at(49, 100) == Approx(1));
}

}  // namespace
}  // namespace graft
