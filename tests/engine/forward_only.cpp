// What takes thousands of probes, or none, and so runs on the CPU alone.
#include <doctest/doctest.h>

#include "data/random.hpp"
#include "engine/profiled_backend.hpp"
#include "engine/trainer.hpp"
#include "kernels/cpu/cpu_backend.hpp"
#include "tests/data/scratch_folder.hpp"
#include "tests/engine/step_readings.hpp"
#include "tests/support/compare.hpp"

namespace graft::test {
namespace {

Vector estimate_at(Runner& runner, const SmallProblem& problem, float probe_size, uint32_t step = kStep) {
  runner.step(problem.all, {step, 0, probe_size});
  return runner.gradient();
}

TEST_CASE("CGE over all the weights matches the analytic gradient, with one side or two") {
  const auto backend = make_cpu_backend(1);
  for (const char* genes : {"gnn=gine,pe=le+dc", "topology=jk,combine=parallel,gnn=gatv2",
                            "topology=residual,combine=before,gnn=sage"}) {
    INFO(std::string(genes));
    const SmallProblem problem(genes);
    auto runner = problem.runner(*backend);
    const Vector gradient = gradient_at(*runner, problem, runner->weights());
    for (const int sides : {1, 2}) {
      runner = problem.runner(*backend, {.method = Method::zo, .estimates = {{{Estimator::cge, sides}}}});
      CHECK_EQ(disagreement(estimate_at(*runner, problem, 3e-4F), gradient, {sides == 2 ? 1e-2 : 3e-2}), "");
    }
  }
}

TEST_CASE("RGE's cosine to the gradient follows sqrt(q / (q + d))") {
  constexpr int kDraws = 24;
  const auto backend = make_cpu_backend(1), oracle_backend = make_cpu_backend(1);
  const SmallProblem problem("pe=none");
  const auto oracle = problem.runner(*oracle_backend);
  const auto weights = static_cast<double>(oracle->parameters().size());
  for (const auto& [queries, sides] : {std::pair{20, 2}, {200, 1}, {1000, 2}}) {
    const auto runner = problem.runner(
        *backend, {.method = Method::zo, .queries = queries, .estimates = {{{Estimator::rge, sides}}}});
    double mean = 0;
    for (int step = 0; step < kDraws; ++step)
      mean += cosine(estimate_at(*runner, problem, 1e-4F, step),
                     gradient_at(*oracle, problem, runner->weights(), step)) /
              kDraws;
    // One cosine deviates by about 1 / sqrt(2 q) of its value.
    CHECK(std::abs(mean / std::sqrt(queries / (queries + weights)) - 1) <
          0.02 + 3 / std::sqrt(2.0 * queries * kDraws));
  }
}

TEST_CASE("with many queries, jitter approaches every tensor's gradient in every kind of model") {
  const auto backend = make_cpu_backend(1);
  for (const char* genes :
       {"gnn=gine,pe=le+dc", "topology=jk,combine=parallel,gnn=gatv2,pe=svd",
        "topology=residual,combine=before,gnn=sage,pe=rwse", "topology=gcnii,gnn=gat", "gnn=gcn,attn=none"}) {
    INFO(std::string(genes));
    SmallProblem problem(genes, {2, 4, 3});
    problem.config.plain = problem.config.has_attention_term("none");
    auto runner = problem.runner(*backend);
    const Vector gradient = gradient_at(*runner, problem, runner->weights());
    runner = problem.runner(
        *backend, {.method = Method::jitter, .queries = 10000, .probe_chunk = 64, .whitens = false});
    const Vector found = estimate_at(*runner, problem, 1e-3F);
    CHECK(length(moved(found, -1, gradient)) < 0.2 * length(gradient));
    for (const auto& tensor : runner->parameters().tensors()) {
      INFO(tensor.name);
      const auto part = [&](const Vector& all) { return std::span(all).subspan(tensor.offset, tensor.size); };
      const double squares = inner(part(gradient), part(gradient));
      // The estimate's share along the gradient is 1, but for noise that a faint tensor cannot rise above.
      CHECK(std::abs(inner(part(found), part(gradient)) - squares) <=
            0.1 * squares + 0.02 * std::sqrt(squares) * length(gradient));
    }
  }
}

TEST_CASE("jitter spends nothing on frozen layers, and gets no noise from them") {
  ProfiledBackend backend(make_cpu_backend(1));
  const SmallProblem problem("topology=jk");
  auto runner = problem.runner(backend);
  const Vector gradient =
      within(gradient_at(*runner, problem, runner->weights()), runner->parameters(), "1.ffn1");
  runner = problem.runner(
      backend, {.method = Method::jitter, .queries = 2000, .active = {"1.ffn1"}, .whitens = false});
  CHECK(cosine(estimate_at(*runner, problem, 1e-3F), gradient) > 0.99);
  const std::vector<OperationTime> times = backend.times();
  const auto calls = [&](const char* name) {
    return std::ranges::find(times, name, &OperationTime::operation)->calls;
  };
  CHECK(calls("jitter") == 2000);
  CHECK(calls("embed") == 2);
}

TEST_CASE("a share of the coordinates is probed, and another at each step") {
  const auto backend = make_cpu_backend(1);
  const SmallProblem problem("");
  OptimizerOptions options{
      .method = Method::zo, .estimates = {{{Estimator::cge}}}, .active = {"head1.weight"}};
  const Vector all = estimate_at(*problem.runner(*backend, options), problem, kProbeSize);
  options.active_share = 0.25;
  const auto runner = problem.runner(*backend, options);
  const Vector some = estimate_at(*runner, problem, kProbeSize),
               later = estimate_at(*runner, problem, kProbeSize, kStep + 1);
  int probed = 0, again = 0;
  for (size_t i = 0; i < some.size(); ++i) {
    if (some[i] == 0) continue;
    CHECK(some[i] == all[i]);
    ++probed;
    again += later[i] != 0;
  }
  CHECK(probed == 16);
  CHECK(again < 12);
}

TEST_CASE("blocks before the probed one run once a step") {
  ProfiledBackend backend(make_cpu_backend(1));
  const SmallProblem problem("");
  const auto runner = problem.runner(
      backend, {.method = Method::zo, .estimates = {{{Estimator::cge}}}, .active = {"blocks.1.query"}});
  estimate_at(*runner, problem, kProbeSize);
  const std::vector<OperationTime> times = backend.times();
  const auto calls = [&](const char* name) {
    return std::ranges::find(times, name, &OperationTime::operation)->calls;
  };
  CHECK(calls("perturb") == 6 * 8);
  CHECK(calls("attend") == 6 * 8 + 1);
  CHECK(calls("embed") == 1);
}

TEST_CASE("under every method frozen weights keep their bits, and at rate 0 all do") {
  const auto backend = make_cpu_backend(2);
  const SmallProblem problem("");
  for (int method = 0; method <= static_cast<int>(Method::graphsam); ++method) {
    for (const Update update : {Update::adamw, Update::sgd}) {
      CAPTURE(method);
      const auto runner = problem.runner(*backend, {.method = Method{method},
                                                    .weight_decay = 1,
                                                    .queries = 2,
                                                    .update = update,
                                                    .momentum = 0.5,
                                                    .frozen = {"blocks.0", "se"}});
      const Vector start = runner->weights();
      runner->step(problem.all, {0, 0, kProbeSize});
      CHECK(same_bits(runner->weights(), start));
      runner->step(problem.all, {1, 0.01F, kProbeSize}, {false});
      const Vector change = moved(runner->weights(), -1, start);
      for (const auto& tensor : runner->parameters().tensors()) {
        INFO(tensor.name);
        const bool frozen = tensor.name.starts_with("blocks.0") || tensor.name == "se.weight";
        CHECK((length(std::span(change).subspan(tensor.offset, tensor.size)) == 0) == frozen);
      }
    }
  }
}

TEST_CASE("patterns name whole parts of tensors' names") {
  const ParameterLayout layout = parameters_of({.size = {12, 8, 2, 3, 6}, .schema = {{5}}});
  const auto count = [&](std::vector<std::string> active, std::vector<std::string> frozen = {}) {
    return WeightSet(layout, active, frozen).count();
  };
  CHECK(count({"Query"}) == 12 * 6 * 8);
  CHECK(count({"query", "key", "value"}) == count({"qkv.weight"}));
  CHECK(count({"blocks.1"}) * 12 == count({"blocks"}));
  CHECK(count({"blocks.1*.ffn1.bias"}) == 3 * 6);
  CHECK(count({"head"}) == 8 * 8 + 8 + 8 + 1);
  CHECK(count({"input"}) == (2 + 5 + 2 * kDegreeRows) * 8);
  CHECK(count({}, {"head"}) == layout.size() - count({"head"}));
  CHECK(mentions(refusal([&] { count({"block"}); }), "blocks.0.ffn1"));
  CHECK(mentions(refusal([&] { count({"head1"}, {"head"}); }), "no weight is left"));
}

TEST_CASE("probes and ascents shrink by epochs, and probes stop where fp32 does") {
  const Schedule schedule{.probe_size = 1e-2, .probe_decay = 0.1, .radius_decay = 0.5, .decay_epochs = 2};
  const OptimizerOptions rge{.method = Method::zo},
      cge{.method = Method::zo, .estimates = {{{Estimator::cge}}}};
  CHECK_EQ(disagreement(std::vector{schedule.probe_size_at(1, rge), schedule.probe_size_at(2, rge)},
                        std::vector{1e-2, 1e-3}),
           "");
  CHECK(schedule.probe_size_at(99, rge) == 1e-5);
  CHECK(schedule.probe_size_at(99, cge) == 1e-4);
  CHECK(Schedule{.probe_size = 1e-6}.probe_size_at(3, rge) == 1e-6);
  CHECK(schedule.radius_share_at(5) == 0.25);
}

TEST_CASE("sharpness is the loss's mean rise under noise, as the host finds it") {
  constexpr int kDraws = 2000;
  const auto backend = make_cpu_backend(1);
  SmallProblem problem("pe=none");
  const auto runner = problem.runner(*backend);
  const Vector weights = runner->weights();
  const auto [rise, error] = measure_sharpness(*runner, problem.all, 3, kDraws, nullptr);
  CHECK(same_bits(runner->weights(), weights));

  const auto loss = [&](const Vector& at) {
    runner->set_weights(at);
    return std::pow(length(moved(runner->outputs(problem.all), -1, problem.labels)), 2) /
           static_cast<double>(problem.all.size());
  };
  Random random(1, Purpose::generated_data);
  double expected = -loss(weights);
  for (int draw = 0; draw < kDraws; ++draw) {
    Vector noise(weights.size());
    for (float& value : noise) value = static_cast<float>(random.normal());
    expected += (loss(moved(weights, 0.01, noise)) + loss(moved(weights, -0.01, noise))) / 2 / kDraws;
  }
  CHECK(std::abs(rise - expected) < 5 * error);
  CHECK(error < 0.2 * std::abs(expected));
}

}  // namespace
}  // namespace graft::test
