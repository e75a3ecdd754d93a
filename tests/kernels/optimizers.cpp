// AdamW, SGD, and the combinations that ascents are made of.
#include <doctest/doctest.h>

#include "tests/kernels/rig/rig.hpp"
#include "tests/support/target.hpp"

namespace graft::test {
namespace {

double norm(Array& array) { return sqrt(dot(array.values(), array.values())).value; }

struct CombinationCase {
  Formula formula;
  int size;
  double deviation = 1;  // of the second vector
  bool in_place = false;
};

void combination(Rig& rig, const CombinationCase& c) {
  constexpr float kFactor = 8;
  // An ascent moves weights by about their size.
  const float weight = c.formula == Formula::ascent ? 0.7F * std::sqrt(static_cast<float>(c.size)) : 0.3F;
  rig.set_steps({.radius_share = 1}, {.step = 9, .radius_share = 0.25F});
  Array& output = rig.output("output", rig.fixed_rows(1), c.size, c.in_place);
  Array& first = c.in_place ? output : rig.parameter("first", 1, c.size);
  Array& second = rig.parameter("second", 1, c.size).scaled(c.deviation);
  const DeviceBuffer<LossScale> scale(rig.backend(), std::vector{LossScale{kFactor}});
  const DeviceBuffer<double> squares(rig.backend(), 1);
  const Combination op{c.size,
                       c.formula,
                       weight,
                       first.data(),
                       second.data(),
                       output.data(),
                       rig.random_site().state,
                       scale.data(),
                       squares.data()};
  double length = 0;
  const auto oracle = [&] {
    length = norm(second);
    const double own_length = norm(first), cross = dot(first.values(), second.values()).value;
    for (int i = 0; i < c.size; ++i) {
      const Real a = first(0, i), unit = length == 0 ? 0 : second(0, i) / length;
      const Real by_formula[]{a + weight * rig.step().radius_share * unit,
                              a - unit * (length == 0 ? 0 : cross / length), a + weight * own_length * unit,
                              weight * a + (1 - weight) * unit, second(0, i) / kFactor};
      output(0, i) = by_formula[static_cast<int>(c.formula)];
    }
  };
  rig.run(
      {.forward = [&] { rig.backend().combine(op); },
       .oracle = oracle,
       .verify = [&] { rig.expect("squares", squares.download(), {std::pow(length / kFactor, 2)}, {}); }});
}

Array& decay_mask(Rig& rig, int size, bool present) {
  return rig.parameter("mask", 1, size).only_if(present).drawn([](Random& random) {
    return random.below(2);
  });
}

struct SgdCase {
  int size;
  Sgd settings;
  bool masked = false;
  float learning_rate = 0.5F;
};

void sgd(Rig& rig, const SgdCase& c) {
  rig.set_steps({0, c.learning_rate}, {6, c.learning_rate / 2});
  Sgd op = c.settings;
  Array& gradient = rig.parameter("gradient", 1, c.size);
  Array& mask = decay_mask(rig, c.size, c.masked);
  Array& weights = rig.output("weights", rig.fixed_rows(1), c.size, true);
  Array& velocity = rig.output("velocity", rig.fixed_rows(1), c.size, true).only_if(op.momentum > 0);
  if (c.learning_rate == 0) weights.within({0});
  op = {c.size,          rig.random_site().state, op.momentum,     op.weight_decay, op.max_norm,
        gradient.data(), weights.data(),          velocity.data(), nullptr,         mask.data()};
  const auto oracle = [&] {
    const double rate = rig.step().learning_rate, clip = std::min(1.0, op.max_norm / (norm(gradient) + 1e-6));
    for (int i = 0; i < c.size; ++i) {
      Real direction = clip * gradient(0, i);
      if (velocity) direction = velocity(0, i) = op.momentum * velocity(0, i) + direction;
      weights(0, i) =
          weights(0, i) * (1 - rate * op.weight_decay * (mask ? mask(0, i) : 1)) - rate * direction;
    }
  };
  rig.run({.forward = [&] { rig.backend().sgd(op); }, .oracle = oracle});
}

struct AdamWCase {
  int size;
  AdamW settings;
  double deviation = 1;  // of the gradient, and so of the moments
  uint32_t later_step = 6;
  float learning_rate = 0.5F;
  bool masked = false;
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
  Array& mask = decay_mask(rig, c.size, c.masked);
  AdamW op = c.settings;
  op.mask = mask.data();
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
      weights(0, i) = weights(0, i) * (1 - rate * op.weight_decay * (mask ? mask(0, i) : 1)) -
                      rate * mean / (deviation + op.epsilon);
    }
  };
  rig.run({.forward = [&] { rig.backend().adamw(op); }, .oracle = oracle});
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("combination") {
  using enum Formula;
  const Variants variants{kReplayed, kMisaligned};
  for (const Formula formula : {ascent, rejection, lean, average, unscaled}) {
    CAPTURE(static_cast<int>(formula));
    for (const int size : {7, 64, 9001}) check(combination, {formula, size}, variants);
    check(combination, {formula, 130, 0}, variants);
    check(combination, {formula, 130, 1e-12, true}, variants);
  }
  check(combination, {ascent, 1}, {kEachMisaligned});
  check(combination, {ascent, 70001}, {kTraining});
}

TEST_CASE("combination: a gradient that overflowed adds nothing, and what is replaced is not read") {
  const auto backend = make_target_backend();
  backend->reserve({});
  const DeviceBuffer<StepState> state(*backend, std::vector{StepState{}});
  const DeviceBuffer<float> finite(*backend, {1.F, 2.F}), spoiled(*backend, {kNan, 1.F}), output(*backend, 2);
  backend->combine({2, Formula::ascent, 1, finite.data(), spoiled.data(), output.data(), state.data()});
  CHECK(output.download() == finite.download());
  backend->combine({2, Formula::unscaled, 1, spoiled.data(), finite.data(), spoiled.data()});
  CHECK(spoiled.download() == finite.download());
}

TEST_CASE("sgd") {
  const Variants variants{kReplayed, kEachMisaligned};
  check(sgd, {1, {.weight_decay = 0.1F}}, variants);
  check(sgd, {130, {.momentum = 0.9F, .weight_decay = 0.1F, .max_norm = 1e6F}, true}, variants);
  check(sgd, {9001, {.momentum = 0.5F, .max_norm = 20}}, variants);
  check(sgd, {133, {.momentum = 0.5F, .weight_decay = 0.1F}, false, 0}, variants);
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
  check(adamw, {.size = 130, .settings = kUnclipped, .masked = true}, variants);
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
