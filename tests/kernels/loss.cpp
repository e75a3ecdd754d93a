// The losses with their gradients, and the two goals, each by its textbook formula.
#include <doctest/doctest.h>

#include <numeric>

#include "tests/kernels/rig/rig.hpp"
#include "tests/support/target.hpp"

namespace graft::test {
namespace {

constexpr LossKind kKinds[] = {LossKind::binary, LossKind::multiclass, LossKind::mse, LossKind::mae,
                               LossKind::rmse};

struct LossCase {
  LossKind kind;
  int rows, width;
  double missing = 0;    // the share of labels
  double deviation = 2;  // of the outputs
  bool with_total = true;
  float factor = 1;  // of the loss scale, if it is not 1
  std::vector<float> class_weights;
};

// The loss that one label adds, and its derivative by each of the outputs that it concerns.
double label_loss(LossKind kind, double label, std::span<const Real> outputs, std::span<Real> derivatives) {
  const double output = outputs[0].value, error = output - label;
  switch (kind) {
    case LossKind::binary:
      derivatives[0] = 1 / (1 + std::exp(-output)) - label;
      return label * std::log1p(std::exp(-output)) + (1 - label) * std::log1p(std::exp(output));
    case LossKind::mse:
    case LossKind::rmse:
      derivatives[0] = 2 * error;
      return error * error;
    case LossKind::mae:
      derivatives[0] = (error > 0) - (error < 0);
      return std::abs(error);
    case LossKind::multiclass:
      break;
  }
  std::ranges::copy(softmax({outputs.begin(), outputs.end()}), derivatives.begin());
  Real& of_class = derivatives[static_cast<int>(label)];
  const double probability = of_class.value;
  of_class = probability - 1;
  return -std::log(probability);
}

double mean_loss(const LossCase& c, Array& labels, Array& output, std::vector<Real>& gradient) {
  const size_t span = output.width() / labels.width();
  gradient.assign(output.values().size(), 0);
  double sum = 0, present = 0;
  for (size_t i = 0; i < labels.values().size(); ++i) {
    const double label = labels.values()[i].value;
    if (std::isnan(label)) continue;
    const double weight = c.class_weights.empty() ? 1 : c.class_weights[static_cast<size_t>(label)];
    const std::span derivatives(&gradient[i * span], span);
    sum += weight * label_loss(c.kind, label, {&output.values()[i * span], span}, derivatives);
    for (Real& derivative : derivatives) derivative = derivative * weight;
    present += weight;
  }
  if (present == 0) return 0;
  for (Real& derivative : gradient) derivative = derivative / present;
  if (c.kind != LossKind::rmse) return sum / present;
  const double root = std::sqrt(sum / present);
  for (Real& derivative : gradient) derivative = derivative / (2 * root);
  return root;
}

void loss(Rig& rig, const LossCase& c) {
  constexpr double kEarlierTotal = 0.5;
  const Extent& rows = rig.rows(c.rows);
  const bool multiclass = c.kind == LossKind::multiclass;
  Array& output = rig.input("output", rows, c.width).scaled(c.deviation);
  Array& labels = rig.input("labels", rows, multiclass ? 1 : c.width).shared().drawn([&](Random& random) {
    if (random.uniform() < c.missing) return double{kNan};
    if (multiclass || c.kind == LossKind::binary) return 1.0 * random.below(multiclass ? c.width : 2);
    return random.normal();
  });
  // Small integers make some errors exactly 0, where the absolute error has the derivative 0.
  if (c.kind == LossKind::mae && c.missing == 0) {
    for (Array* array : {&output, &labels}) array->drawn([](Random& random) { return random.below(5); });
  }
  Array& gradient = rig.output("gradient", rows, c.width).only_if(rig.training());
  const DeviceBuffer<double> losses(rig.backend(), rig.replicas()), total(rig.backend(), 1);
  const DeviceBuffer<LossScale> scale(rig.backend(), std::vector{LossScale{c.factor}});
  const DeviceBuffer<float> class_weights(rig.backend(), c.class_weights);
  const Loss op{.rows = rows.rows,
                .replicas = rig.replicas(),
                .width = c.width,
                .kind = c.kind,
                .output = output,
                .labels = labels.data(),
                .losses = losses.data(),
                .total = c.with_total ? total.data() : nullptr,
                .gradient = gradient.data(),
                .scale = c.factor == 1 ? nullptr : scale.data(),
                .class_weights = c.class_weights.empty() ? nullptr : class_weights.data()};

  std::vector<double> expected(rig.replicas());
  const auto prepare = [&] {
    losses.upload({}, kNan);
    total.upload({kEarlierTotal});
  };
  const auto verify = [&] {
    const std::vector<double> actual = losses.download();
    rig.expect("losses", actual, expected, {2e-6});
    const double sum =
        c.with_total ? std::accumulate(actual.begin(), actual.end(), kEarlierTotal) : kEarlierTotal;
    rig.expect("total", total.download(), {sum}, {0});
  };
  const auto oracle = [&] {
    expected[rig.replica()] = mean_loss(c, labels, output, gradient.values());
    for (Real& derivative : gradient.values()) derivative = derivative * double{c.factor};
  };
  rig.run(
      {.forward = [&] { rig.backend().loss(op); }, .oracle = oracle, .prepare = prepare, .verify = verify});
}

struct GoalCase {
  Goal goal;
  LossKind kind;
  int rows, width;
  double missing = 0.2;
  std::vector<float> class_weights;
};

double score_of(const GoalCase& c, Array& labels, Array& output, int target) {
  double right = 0, all = 0;
  for (int row = 0; row < labels.extent().count; ++row) {
    const double label = labels(row, target).value, value = output(row, target).value;
    if (std::isnan(label)) continue;
    if (c.goal == Goal::accuracy) {
      const auto logits = output.row(row);
      const double answer = c.kind == LossKind::binary
                                ? value > 0
                                : std::ranges::max_element(logits, {}, &Real::value) - logits.begin();
      const double weight = c.class_weights.empty() ? 1 : c.class_weights[static_cast<size_t>(label)];
      right += answer == label ? weight : 0;
      all += weight;
      continue;
    }
    for (int other = 0; label == 1 && other < labels.extent().count; ++other) {
      if (labels(other, target).value != 0) continue;
      right += value > output(other, target).value ? 1 : value == output(other, target).value ? 0.5 : 0;
      ++all;
    }
  }
  return right / all;  // NaN where it is undefined
}

void shortfall(Rig& rig, const GoalCase& c) {
  const Extent& rows = rig.rows(c.rows);
  const bool multiclass = c.kind == LossKind::multiclass;
  Array& output =
      rig.input("output", rows, c.width).drawn([](Random& random) { return random.below(9) - 4; });
  Array& labels = rig.input("labels", rows, multiclass ? 1 : c.width).shared().drawn([&](Random& random) {
    return random.uniform() < c.missing ? double{kNan} : random.below(multiclass ? c.width : 2);
  });
  const DeviceBuffer<double> losses(rig.backend(), rig.replicas());
  const DeviceBuffer<float> class_weights(rig.backend(), c.class_weights);
  Loss op{rows.rows, rig.replicas(), c.width, c.kind, output, labels.data(), losses.data()};
  if (!c.class_weights.empty()) op.class_weights = class_weights.data();
  std::vector<double> expected(rig.replicas());
  const auto oracle = [&] {
    double sum = 0, defined = 0;
    for (int target = 0; target < labels.width(); ++target) {
      const double score = score_of(c, labels, output, target);
      if (std::isnan(score)) continue;
      sum += 1 - score;
      ++defined;
    }
    expected[rig.replica()] = sum / std::max(defined, 1.0);
  };
  rig.run({.forward = [&] { rig.backend().shortfall(op, c.goal); },
           .oracle = oracle,
           .prepare = [&] { losses.upload({}, kNan); },
           .verify = [&] { rig.expect("losses", losses.download(), expected, {1e-12}); }});
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("loss") {
  for (const LossKind kind : kKinds) {
    CAPTURE(static_cast<int>(kind));
    check(loss, {kind, 1, 1});
    check(loss, {kind, 7, 3, 0, 2, false});
    check(loss, {kind, 33, 12, 0.4});
    check(loss, {kind, 7, 3, 0.2, 2, true, 512}, {kTraining});
    check(loss, {kind, 700, 2, 0.1});
    check(loss, {kind, 9, 130, 0.4});
    check(loss, {kind, 9, 3, 1});
    check(loss, {kind, 28000, 2, 0.1}, {kTraining});
    check(loss, {kind, 33, 3, 0.1, 100});
    check(loss, {kind, 5, 4, 0.2}, all_variants());
  }
}

TEST_CASE("loss: class weights") {
  check(loss, {LossKind::multiclass, 300, 3, 0.2, 2, true, 1, {0.1F, 0, 0.7F}}, all_variants());
  check(loss, {LossKind::multiclass, 1, 2, 0, 2, true, 8, {0.25F, 0.5F}});
  check(loss, {LossKind::multiclass, 5, 2, 0, 2, true, 1, {0, 0}});
}

TEST_CASE("shortfall") {
  for (const Goal goal : {Goal::roc_auc, Goal::accuracy}) {
    CAPTURE(static_cast<int>(goal));
    check(shortfall, {goal, LossKind::binary, 1, 1});
    check(shortfall, {goal, LossKind::binary, 400, 2}, {kReplayed});
    check(shortfall, {goal, LossKind::binary, 6, 70, 0.5}, {kReplayed});
    check(shortfall, {goal, LossKind::binary, 9, 3, 1});
    check(shortfall, {goal, LossKind::binary, 12, 4}, all_variants());
  }
  check(shortfall, {Goal::accuracy, LossKind::multiclass, 300, 5});
  check(shortfall, {Goal::accuracy, LossKind::multiclass, 40, 3, 0.2, {0.1F, 0, 0.7F}});
}

TEST_CASE("loss: many replicas") {
  check(loss, {LossKind::mse, 5, 2}, {{.name = "300 replicas", .replicas = 300}});
}

TEST_CASE("loss: a NaN output is not hidden") {
  const auto backend = make_target_backend();
  backend->reserve({.nodes = 1, .width = 2});
  const DeviceBuffer<int32_t> count(*backend, std::vector{1});
  const DeviceBuffer<float> output(*backend, {kNan, 1.F}), labels(*backend, {1.F, 0.F});
  for (const LossKind kind : kKinds) {
    CAPTURE(static_cast<int>(kind));
    const DeviceBuffer<double> losses(*backend, std::vector{0.0});
    backend->loss({{1, count.data()}, 1, 2, kind, {output.data()}, labels.data(), losses.data()});
    CHECK(std::isnan(losses.download()[0]));
  }
  for (const Goal goal : {Goal::roc_auc, Goal::accuracy}) {
    const DeviceBuffer<double> losses(*backend, std::vector{0.0});
    backend->shortfall(
        {{1, count.data()}, 1, 2, LossKind::binary, {output.data()}, labels.data(), losses.data()}, goal);
    CHECK(std::isnan(losses.download()[0]));
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace graft::test
