// Whole optimizer steps, with dropout and sign flips on. A step at learning rate 0 reads the loss.
#include <doctest/doctest.h>

#include <cmath>

#include "engine/random_sites.hpp"
#include "kernels/philox.hpp"
#include "tests/engine/small_problem.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/target.hpp"

namespace graft::test {
namespace {

constexpr uint32_t kStep = 5;
constexpr float kProbeSize = 1e-2F;

using Vector = std::vector<float>;

double length(std::span<const float> values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
}

Vector moved(Vector from, double distance, const Vector& along) {
  for (size_t i = 0; i < from.size(); ++i) from[i] += static_cast<float>(distance * along[i]);
  return from;
}

double loss_at(Runner& runner, const SmallProblem& problem, const Vector& weights, uint32_t step = kStep) {
  runner.set_weights(weights);
  runner.step(problem.all, {step});
  return runner.take_mean_loss();
}

double slope_along(Runner& runner, const SmallProblem& problem, const Vector& weights,
                   const Vector& direction, double size) {
  return (loss_at(runner, problem, moved(weights, size, direction)) -
          loss_at(runner, problem, moved(weights, -size, direction))) /
         (2 * size);
}

// The two-sided estimate, one probe at a time.
Vector estimate(Runner& runner, const SmallProblem& problem, const Vector& center, uint32_t site,
                int queries) {
  const StepState state{kStep};
  Vector sum(center.size());
  for (int k = 0; k < queries; ++k) {
    Vector direction(center.size());
    for (uint32_t i = 0; i < direction.size(); ++i) {
      direction[i] = normal_draws(draw_block({SmallProblem::kSeed, site, &state}, i / 4, k)).value[i % 4];
    }
    sum = moved(sum, slope_along(runner, problem, center, direction, kProbeSize) / queries, direction);
  }
  return sum;
}

TEST_CASE("with dropout on, each tensor's gradient matches finite differences") {
  const auto backend = make_target_backend();
  for (const char* genes : {"topology=vanilla,combine=alternate,gnn=gin,pe=dc,attn=pem+se",
                            "topology=jk,combine=parallel,gnn=gcn,pe=le,attn=se+mask",
                            "topology=residual,combine=before,gnn=sage,pe=svd,attn=pem",
                            "topology=gcnii,combine=alternate,gnn=gat,pe=none,attn=none",
                            "topology=vanilla,combine=before,gnn=gatv2,pe=none,attn=mask",
                            "topology=residual,combine=before,gnn=gine,pe=rwse,attn=se"}) {
    INFO(std::string(genes));
    const SmallProblem problem(genes);
    const auto runner = problem.runner(*backend);
    const Vector weights = runner->weights();
    const double other_masks = loss_at(*runner, problem, weights, kStep + 1);
    CHECK(std::abs(loss_at(*runner, problem, weights) - other_masks) > 1e-5);
    const Vector gradient = runner->gradient();
    for (const auto& tensor : runner->parameters().tensors()) {
      INFO(tensor.name);
      // Along the claimed gradient the slope is its length, and any error in it shows at first order.
      const auto claimed = std::span(gradient).subspan(tensor.offset, tensor.size);
      const double expected = length(claimed);
      Vector direction(weights.size());
      std::ranges::transform(claimed, direction.begin() + tensor.offset, [&](float value) {
        return expected > 0 ? value / expected : 1 / std::sqrt(tensor.size);
      });
      const double slope = slope_along(*runner, problem, weights, direction, 1e-3);
      CHECK(std::abs(slope - expected) <= 0.01 * expected + 1e-4);
    }
  }
}

TEST_CASE("ZO and SZO follow the estimates that single probes give, whatever the chunk") {
  const auto backend = make_target_backend();
  constexpr int kQueries = 3;
  constexpr double kRadius = 0.5;
  for (const char* genes :
       {"topology=residual,gnn=gine,pe=le+svd+dc", "topology=jk,combine=parallel,gnn=gat"}) {
    INFO(std::string(genes));
    const SmallProblem problem(genes);
    auto runner = problem.runner(*backend);
    const Vector weights = runner->weights();
    const Vector first = estimate(*runner, problem, weights, kFirstEstimateSite, kQueries);
    const Vector second = estimate(*runner, problem, moved(weights, kRadius / length(first), first),
                                   kSecondEstimateSite, kQueries);
    for (const Method method : {Method::zo, Method::szo}) {
      for (const int chunk : {2, 4, 64}) {
        INFO("method ", static_cast<int>(method), ", chunk ", chunk);
        runner = problem.runner(
            *backend, {.method = method, .queries = kQueries, .probe_chunk = chunk, .radius = kRadius});
        runner->step(problem.all, {kStep, 0, kProbeSize});
        CHECK_EQ(disagreement(runner->gradient(), method == Method::zo ? first : second, {1e-3}), "");
        CHECK(same_bits(runner->weights(), weights));
      }
    }
  }
}

TEST_CASE("a recorded step serves other batches, steps and rates") {
  const auto backend = make_target_backend();
  const SmallProblem problem("gnn=gatv2,pe=le+dc,attn=pem+se+mask", {1, 4, 7, 3, 30});
  const std::vector<std::vector<int>> batches{{4, 2, 1}, {0, 1, 2, 3}, {3, 1}, {4, 0, 3, 2, 1}, {2}};
  const auto fresh_backend = make_target_backend();
  const auto runner = problem.runner(*backend);
  for (uint32_t step = 0; step < batches.size(); ++step) {
    const auto fresh = problem.runner(*fresh_backend);
    fresh->set_weights(runner->weights());
    fresh->step(batches[step], {step});
    const Vector before = runner->weights();
    runner->step(batches[step], {step, step % 2 == 0 ? 0.01F : 0});
    CHECK_EQ(runner->take_mean_loss(), fresh->take_mean_loss());
    CHECK(same_bits(runner->gradient(), fresh->gradient()));
    CHECK_EQ(same_bits(runner->weights(), before), step % 2 == 1);
  }
}

TEST_CASE("Adam's steps lower the loss, with the same bits every time") {
  const auto backend = make_target_backend();
  const SmallProblem problem("");
  const auto train = [&] {
    const auto runner = problem.runner(*backend);
    const auto error = [&] { return length(moved(runner->outputs(problem.all), -1, problem.labels)); };
    const double before = error();
    for (uint32_t step = 0; step < 25; ++step) runner->step(problem.all, {step, 0.02F});
    CHECK(error() < 0.6 * before);
    return runner->weights();
  };
  CHECK(same_bits(train(), train()));
}

}  // namespace
}  // namespace graft::test
