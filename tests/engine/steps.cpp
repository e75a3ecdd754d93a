// Whole optimizer steps, with dropout and sign flips on. A step at learning rate 0 reads the loss.
#include <doctest/doctest.h>

#include <cmath>

#include "tests/engine/step_readings.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/target.hpp"

namespace graft::test {
namespace {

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

TEST_CASE("a runner goes on from another's state to the same bits") {
  const auto backend = make_target_backend();
  const SmallProblem problem("");
  for (const Method method : {Method::adamw, Method::sgd, Method::szo, Method::jitter, Method::looksam,
                              Method::aesam, Method::graphsam}) {
    CAPTURE(static_cast<int>(method));
    const OptimizerOptions options{.method = method, .queries = 1, .momentum = 0.5};
    const auto take = [&](Runner& runner, uint32_t step) {
      runner.step(problem.all, {step, 0.02F, 1e-3F}, {true, step / 3.0});
    };
    auto runner = problem.runner(*backend, options);
    take(*runner, 0);
    const RunnerState state = runner->state();
    take(*runner, 1);
    const RunnerState expected = runner->state();
    runner = problem.runner(*backend, options);
    runner->restore(state);
    take(*runner, 1);
    const RunnerState found = runner->state();
    CHECK(!same_bits(state.weights, expected.weights));
    CHECK(same_bits(found.weights, expected.weights));
    CHECK(same_bits(found.optimizer.vectors, expected.optimizer.vectors));
    CHECK_EQ(found.optimizer.watch.variance, expected.optimizer.watch.variance);
    CHECK_EQ(found.optimizer.taken.forward, expected.optimizer.taken.forward);
  }
}

TEST_CASE("a restored runner keeps its loss scale") {
  const auto backend = make_target_backend();
  const SmallProblem problem("");
  Runner runner(*backend, problem.config, problem.examples(), 4, StepOptions{.precision = Precision::fp16});
  RunnerState state = runner.state();
  state.loss_scale = {.factor = 8, .skipped_steps = 9};
  runner.restore(state);
  CHECK(runner.loss_scale().factor == 8);
  CHECK(runner.loss_scale().skipped_steps == 9);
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
