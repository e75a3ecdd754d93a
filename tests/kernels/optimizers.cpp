// AdamW and the ascent step.
#include <doctest/doctest.h>

#include "tests/kernels/rig/rig.hpp"
#include "tests/support/target.hpp"

namespace graft::test {
namespace {

double norm(Array& array) { return sqrt(dot(array.values(), array.values())).value; }

struct AscentCase {
  int size;
  double deviation = 1;  // of the gradient
};

void ascent(Rig& rig, const AscentCase& c) {
  const float radius = 0.7F * std::sqrt(static_cast<float>(c.size));  // moves weights by about their size
  Array& weights = rig.parameter("weights", 1, c.size);
  Array& gradient = rig.parameter("gradient", 1, c.size).scaled(c.deviation);
  Array& output = rig.output("output", rig.fixed_rows(1), c.size);
  const Ascent op{c.size, radius, weights.data(), gradient.data(), output.data()};
  const auto oracle = [&] {
    const double factor = c.deviation == 0 ? 0 : radius / norm(gradient);
    for (int i = 0; i < c.size; ++i) output(0, i) = weights(0, i) + factor * gradient(0, i);
  };
  rig.run({.forward = [&] { rig.backend().ascend(op); }, .oracle = oracle});
}

struct AdamWCase {
  int size;
  AdamW settings;
  double deviation = 1;  // of the gradient, and so of the moments
  uint32_t later_step = 6;
  float learning_rate = 0.5F;
};

void adamw(Rig& rig, const AdamWCase& c) {
  rig.set_steps({0, c.learning_rate}, {c.later_step, c.learning_rate / 2});
  const Extent& one_row = rig.fixed_rows(1);
  const double square = c.deviation * c.deviation;
  Array& gradient = rig.parameter("gradient", 1, c.size).scaled(c.deviation);
  Array& weights = rig.output("weights", one_row, c.size, true);
  Array& first = rig.output("first_moment", one_row, c.size, true).scaled(c.deviation / 10);
  Array& second = rig.output("second_moment", one_row, c.size, true).scaled(square / 2000, square / 1000);
  if (c.learning_rate == 0) {
    weights.within({0}).drawn([](Random& random) { return random.below(4) == 0 ? -0.0 : random.normal(); });
  }
  AdamW op = c.settings;
  op.size = c.size;
  op.state = rig.random_site().state;
  op.gradient = gradient.data();
  op.weights = weights.data();
  op.first_moment = first.data();
  op.second_moment = second.data();

  const auto oracle = [&] {
    const double beta1 = op.beta1, beta2 = op.beta2, rate = rig.step().learning_rate,
                 update = rig.step().step + 1;
    const double clip = std::min(1.0, op.max_norm / (norm(gradient) + 1e-6));
    for (int i = 0; i < c.size; ++i) {
      const Real clipped = clip * gradient(0, i);
      first(0, i) = beta1 * first(0, i) + (1 - beta1) * clipped;
      second(0, i) = beta2 * second(0, i) + (1 - beta2) * clipped * clipped;
      if (rate == 0) continue;
      const Real mean = first(0, i) / (1 - std::pow(beta1, update));
      const Real deviation = sqrt(second(0, i) / (1 - std::pow(beta2, update)));
      weights(0, i) = weights(0, i) * (1 - rate * op.weight_decay) - rate * mean / (deviation + op.epsilon);
    }
  };
  rig.run({.forward = [&] { rig.backend().adamw(op); }, .oracle = oracle});
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("ascent") {
  const Variants variants{kReplayed, kEachMisaligned};
  for (const int size : {1, 7, 64, 130, 5001}) check(ascent, {size}, variants);
  check(ascent, {70001}, {kTraining});
  check(ascent, {130, 0}, variants);
  check(ascent, {130, 1e-12}, variants);
}

TEST_CASE("adamw") {
  const Variants variants{kReplayed, kEachMisaligned};
  constexpr AdamW kUnclipped{.weight_decay = 0.1F, .max_norm = 1e6F}, kClipped{.max_norm = 0.5F};
  for (const int size : {1, 7, 64, 130, 5001}) {
    CAPTURE(size);
    check(adamw, {size, kUnclipped}, variants);
    check(adamw, {size, kClipped}, variants);
  }
  check(adamw, {9001, {.max_norm = 50}}, {kReplayed});
  check(adamw, {1050001, {.max_norm = 500}}, {kTraining});
  check(adamw, {130, {.beta1 = 0.5F, .beta2 = 0.9F, .epsilon = 0.3F}}, variants);
  check(adamw, {130, {.max_norm = 1e-6F}, 1e-7}, variants);
  check(adamw, {130, kUnclipped, 0}, variants);
  check(adamw, {130, kUnclipped, 1, 3000000}, variants);
}

TEST_CASE("adamw: at learning rate 0 only the moments move") {
  check(adamw, {.size = 133, .settings = {.weight_decay = 0.1F}, .learning_rate = 0},
        {kReplayed, kMisaligned});
}

// Weights and moments end to end, after a step on each gradient times the scale's factor at the time.
std::vector<float> after_steps(const std::vector<std::vector<float>>& gradients, LossScale* scale) {
  constexpr int kSize = 2500;
  const auto backend = make_target_backend();
  backend->reserve({});
  const DeviceBuffer<float> values(*backend, std::vector<float>(3 * kSize, 0.25F)), gradient(*backend, kSize);
  const DeviceBuffer<StepState> state(*backend, 1);
  const DeviceBuffer<LossScale> device_scale(*backend, std::vector{scale ? *scale : LossScale{}});
  uint32_t step = 0;
  for (std::vector<float> given : gradients) {
    given.resize(kSize, given.back());
    for (float& value : given) value *= scale ? scale->factor : 1;
    gradient.upload(given);
    state.upload({{step++, 0.1F}});
    backend->adamw({.size = kSize,
                    .state = state.data(),
                    .gradient = gradient.data(),
                    .weights = values.data(),
                    .first_moment = values.data() + kSize,
                    .second_moment = values.data() + 2 * kSize,
                    .scale = scale ? device_scale.data() : nullptr});
    if (scale) *scale = device_scale.download()[0];
  }
  return values.download();
}

TEST_CASE("adamw: with a loss scale, steps that overflow are as if they had not been") {
  const std::vector<float> small{0.01F, -0.02F}, clipped{3, -1};
  LossScale scale{.factor = 1024};
  const auto scaled = after_steps({small, {INFINITY, 1}, {1, kNan}, clipped, small}, &scale);
  CHECK_EQ(disagreement(scaled, after_steps({small, clipped, small}, nullptr)), "");
  CHECK(scale.factor == 256);
  CHECK(scale.skipped_steps == 2);
  CHECK(scale.steady_steps == 2);
}

TEST_CASE("adamw: a loss scale doubles after a run of steady steps") {
  LossScale scale{.factor = 8, .steady_steps = LossScale::kStepsToGrow - 2};
  after_steps({{1}}, &scale);
  CHECK(scale.factor == 8);
  after_steps({{1}}, &scale);
  CHECK(scale.factor == 16);
  CHECK(scale.last_factor == 8);
}

TEST_SUITE_END();

}  // namespace
}  // namespace graft::test
