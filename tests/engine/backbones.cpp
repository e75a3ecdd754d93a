// GROVER and CoMPT under dropout, probes and replays. The golden cases check them without.
#include <doctest/doctest.h>

#include "data/random.hpp"
#include "kernels/cpu/cpu_backend.hpp"
#include "tests/engine/step_readings.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/target.hpp"

namespace graft::test {
namespace {

std::vector<SmallProblem> small_backbones(const std::vector<int>& sizes = {1, 4, 3}) {
  return {SmallProblem(backbone_config(Backbone::grover, {2, 8, 4, 0, 6}), sizes),
          SmallProblem(backbone_config(Backbone::compt, {2, 6, 2}), sizes)};
}

// Away from the start, where biases of zero leave rows on relu's kink and norms without a spread.
std::unique_ptr<Runner> shaken_runner(Backend& backend, const SmallProblem& problem,
                                      const OptimizerOptions& options = {}) {
  auto runner = problem.runner(backend, options);
  Vector weights = runner->weights();
  Random random(1, Purpose::weights);
  for (float& weight : weights) weight += static_cast<float>(0.2 * random.normal());
  runner->set_weights(weights);
  return runner;
}

Vector first_estimate(Backend& backend, const SmallProblem& problem, const OptimizerOptions& options) {
  const auto runner = shaken_runner(backend, problem, options);
  runner->step(problem.all, {kStep, 0, 1e-3F});
  return runner->gradient();
}

TEST_CASE("the backbones have their published numbers of parameters") {
  const auto count = [](Backbone backbone, ModelSize size, int outputs, ComptOptions options = {}) {
    ModelConfig config = backbone_config(backbone, size, options);
    config.outputs = outputs;
    return parameters_of(config).size();
  };
  CHECK(count(Backbone::grover, {3, 100, 4, 0, 400}, 12) == 755'600 + 402 * 12);
  CHECK(count(Backbone::compt, {4, 256, 4}, 1) == 2'364'933);
  CHECK(count(Backbone::compt, {8, 256, 4}, 12, {.head_layers = 3}) == 3'818'260);
  CHECK(count(Backbone::compt, {3, 256, 4}, 1, {.norm = Norm::scale}) == 2'032'905);
}

TEST_CASE("with dropout on, a backbone's gradient matches finite differences and probes of each stage") {
  const auto backend = make_target_backend();
  for (const SmallProblem& problem : small_backbones()) {
    INFO(to_string(problem.config));
    const bool grover = problem.config.backbone == Backbone::grover;
    const auto runner = shaken_runner(*backend, problem);
    const ParameterLayout layout = runner->parameters();
    const Vector weights = runner->weights(), gradient = gradient_at(*runner, problem, weights);
    for (const char* part : {grover ? "atom.input" : "positions", grover ? "bond.messages" : "bonds"}) {
      const Vector claimed = within(gradient, layout, part);
      const double slope = slope_along(*runner, problem, weights, claimed, 3e-4 / length(claimed));
      CHECK(slope == doctest::Approx(inner(claimed, claimed)).epsilon(0.02).scale(0));
    }
    for (const char* name : {"head2", grover ? "bond.ffn2.bias" : "blocks.1.decay",
                             grover ? "head1.atom.bias" : "readout.start"}) {
      INFO(std::string(name));
      const Vector found = first_estimate(*backend, problem,
                                          {.method = Method::zo,
                                           .probe_chunk = 4,
                                           .estimates = {{{Estimator::cge}}},
                                           .active = {name},
                                           .active_share = 0.1});
      Vector expected = gradient;
      for (size_t i = 0; i < found.size(); ++i) expected[i] *= found[i] != 0 ? 1 : 0;
      CHECK(length(found) > 0);
      CHECK(length(moved(found, -1, expected)) <= 0.02 * length(expected) + 5e-4);
    }
  }
}

TEST_CASE("jitter gives a backbone's head its gradient, and with many probes the other layers theirs") {
  const auto backend = make_target_backend(), cpu = make_cpu_backend(1);
  for (const SmallProblem& problem : small_backbones()) {
    INFO(to_string(problem.config));
    const auto runner = shaken_runner(*cpu, problem);
    const ParameterLayout layout = runner->parameters();
    const Vector gradient = gradient_at(*runner, problem, runner->weights());
    OptimizerOptions options{.method = Method::jitter, .queries = 1, .whitens = false};
    const Vector found = first_estimate(*backend, problem, options);
    CHECK_EQ(disagreement(within(found, layout, "head"), within(gradient, layout, "head"), {1e-4}), "");
    CHECK(cosine(found, first_estimate(*cpu, problem, options)) > 0.999);
    if (backend->kind() != "cpu") continue;
    options.queries = 4000;
    options.probe_chunk = 64;
    const bool grover = problem.config.backbone == Backbone::grover;
    for (const char* part : {grover ? "bond.messages" : "atoms", grover ? "atom.value" : "key.weight",
                             grover ? "inner" : "gru.gates", grover ? "bond.key" : "bonds.weight"}) {
      INFO(std::string(part));
      options.active = {part};
      CHECK(cosine(first_estimate(*cpu, problem, options), within(gradient, layout, part)) > 0.9);
    }
  }
}

TEST_CASE("a backbone's recorded step serves other batches and depths, and a batch without a bond") {
  const auto backend = make_target_backend(), fresh_backend = make_target_backend();
  for (const SmallProblem& problem : small_backbones({1, 5, 3, 1})) {
    const auto runner = problem.runner(*backend);
    runner->step(problem.all, {});
    for (uint32_t step = 1; const std::vector<int>& batch : {std::vector{0, 3}, std::vector{2, 0}}) {
      const auto fresh = problem.runner(*fresh_backend);
      for (Runner* each : {runner.get(), fresh.get()}) each->step(batch, {step});
      CHECK(length(fresh->gradient()) > 0);
      CHECK(same_bits(runner->gradient(), fresh->gradient()));
      ++step;
    }
  }
}

}  // namespace
}  // namespace graft::test
