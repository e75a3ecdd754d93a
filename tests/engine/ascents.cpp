// SAM and its variants on every target, against their definitions worked out on the host.
#include <doctest/doctest.h>

#include "tests/engine/step_readings.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/target.hpp"

namespace graft::test {
namespace {

constexpr int kEpochSteps = 4, kRunSteps = 40;
constexpr double kSamRadius = 0.3;

// Each gives a step's gradient from g(), the one at the weights, and from uphill(e), the one at the ascent
// along e.
struct Definitions {
  Vector looksam(int step) {
    const Vector g = plain();
    if (step % 3 != 0) return moved(g, 0.7 * length(g) / length(memory), memory);
    const Vector s = uphill(g);
    memory = moved(s, -inner(g, s) / inner(g, g), g);
    return s;
  }

  Vector graphsam(int step) {
    memory = step % kEpochSteps == 0
                 ? plain()
                 : moved(moved(Vector(last.size()), 0.6, memory), 0.4 / length(last), last);
    return last = uphill(memory);
  }

  Vector aesam(int step) {
    const Vector g = plain();
    const double squares = inner(g, g), done = static_cast<double>(step) / kRunSteps;
    mean = 0.9 * mean + 0.1 * squares;
    variance = 0.9 * variance + 0.1 * std::pow(squares - mean, 2);
    return squares >= mean + (-done + (1 - done)) * std::sqrt(variance) ? uphill(g) : g;
  }

  Vector rst(int step) {
    const PhiloxBlock block =
        philox(SmallProblem::kSeed, {{0, 0, kAscentChanceSite, static_cast<uint32_t>(step)}});
    return block.word[0] < 0.4 * 0x1p32 ? uphill(plain()) : plain();
  }

  Vector sam(int /*step*/) { return uphill(plain()); }

  std::function<Vector()> plain;
  std::function<Vector(const Vector&)> uphill;
  Vector memory, last;
  double mean = 0, variance = std::exp(-10);
};

TEST_CASE("SAM's variants follow their definitions, and SGD steps along the result") {
  const auto backend = make_target_backend(), oracle_backend = make_target_backend();
  SmallProblem problem("gnn=none", {2, 3});
  problem.config.size = {1, 4, 1, 3, 4};
  const auto oracle = problem.runner(*oracle_backend);
  for (const auto& [method, definition] : {std::pair{Method::sam, &Definitions::sam},
                                           {Method::looksam, &Definitions::looksam},
                                           {Method::aesam, &Definitions::aesam},
                                           {Method::rst, &Definitions::rst},
                                           {Method::graphsam, &Definitions::graphsam}}) {
    CAPTURE(static_cast<int>(method));
    const auto runner = problem.runner(*backend, {.method = method,
                                                  .weight_decay = 0,
                                                  .max_norm = 1e6,
                                                  .radius = kSamRadius,
                                                  .update = Update::sgd,
                                                  .looksam_period = 3,
                                                  .rst_chance = 0.4,
                                                  .graphsam_beta = 0.6});
    Definitions definitions;
    int passes = 0;
    const int steps =
        method == Method::aesam ? 16 : 7;  // its mean starts at 0, so at first it always ascends
    for (int step = 0; step < steps; ++step) {
      const Vector weights = runner->weights();
      const float share = step < kEpochSteps ? 1 : 0.5F;
      definitions.plain = [&] { return ++passes, gradient_at(*oracle, problem, weights, step); };
      definitions.uphill = [&](const Vector& along) {
        return ++passes, gradient_at(*oracle, problem, ascended(weights, share * kSamRadius, along), step);
      };
      const Vector expected = (definitions.*definition)(step);
      runner->step(problem.all, {static_cast<uint32_t>(step), 0.02F, 0, share},
                   {step % kEpochSteps == 0, static_cast<double>(step) / kRunSteps});
      CHECK_EQ(disagreement(runner->gradient(), expected, {1e-3}), "");
      CHECK_EQ(disagreement(moved(weights, -1, runner->weights()),
                            moved(Vector(weights.size()), 0.02, expected), {1e-3}),
               "");
      const double loss = runner->take_mean_loss();
      if (method != Method::graphsam) CHECK(loss == loss_at(*oracle, problem, weights, step));
    }
    CHECK(runner->optimizer().passes_taken().backward == passes);
    CHECK(passes > steps);
    CHECK((passes == 2 * steps) == (method == Method::sam));
  }
}

}  // namespace
}  // namespace graft::test
