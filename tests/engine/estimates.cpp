// Forward-only steps on every target, against single probes and against backpropagation. Dropout is on.
#include <doctest/doctest.h>

#include "data/random.hpp"
#include "engine/layers/whitening.hpp"
#include "engine/optimizers/ranks.hpp"
#include "kernels/cpu/cpu_backend.hpp"
#include "tests/engine/step_readings.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/device_buffer.hpp"
#include "tests/support/target.hpp"

namespace graft::test {
namespace {

constexpr EstimateOptions kOneSidedRge{Estimator::rge, 1}, kCge{Estimator::cge, 2};

// One probe at a time. `mask` is optional.
Vector rge_by_hand(Runner& runner, const SmallProblem& problem, const Vector& center, uint32_t site,
                   int queries, int sides = 2, const Vector& mask = {}) {
  const StepState state{kStep};
  Vector sum(center.size());
  for (int k = 0; k < queries; ++k) {
    Vector direction(center.size());
    for (uint32_t i = 0; i < direction.size(); ++i) {
      if (mask.empty() || mask[i] != 0)
        direction[i] = normal_draws(draw_block({SmallProblem::kSeed, site, &state}, i / 4, k)).value[i % 4];
    }
    const double slope = sides == 2 ? slope_along(runner, problem, center, direction, kProbeSize)
                                    : (loss_at(runner, problem, moved(center, kProbeSize, direction)) -
                                       loss_at(runner, problem, center)) /
                                          kProbeSize;
    sum = moved(sum, slope / queries, direction);
  }
  return sum;
}

// At learning rate 0, which must keep the weights' bits.
Vector estimate_of(Backend& backend, const SmallProblem& problem, const OptimizerOptions& options,
                   float probe_size = kProbeSize) {
  const auto runner = problem.runner(backend, options);
  const Vector weights = runner->weights();
  runner->step(problem.all, {kStep, 0, probe_size});
  CHECK(same_bits(runner->weights(), weights));
  return runner->gradient();
}

TEST_CASE("ZO and SZO follow the estimates that single probes give, whatever the chunk") {
  const auto backend = make_target_backend();
  constexpr int kQueries = 3;
  constexpr double kRadius = 0.5;
  for (const int sides : {2, 1}) {
    const SmallProblem problem(sides == 2 ? "topology=residual,gnn=gine,pe=le+svd+dc"
                                          : "topology=jk,combine=parallel,gnn=gat");
    auto runner = problem.runner(*backend);
    const Vector weights = runner->weights();
    const Vector first = rge_by_hand(*runner, problem, weights, kFirstEstimateSite, kQueries, sides);
    const Vector second =
        rge_by_hand(*runner, problem, ascended(weights, kRadius, first), kSecondEstimateSite, kQueries);
    for (const Method method : {Method::zo, Method::szo}) {
      for (const int chunk : {1, 4, 64}) {
        INFO("method ", static_cast<int>(method), ", chunk ", chunk, ", sides ", sides);
        const OptimizerOptions options{.method = method,
                                       .queries = kQueries,
                                       .probe_chunk = chunk,
                                       .radius = kRadius,
                                       .estimates = {{{Estimator::rge, sides}}}};
        CHECK_EQ(disagreement(estimate_of(*backend, problem, options), method == Method::zo ? first : second,
                              {1e-3}),
                 "");
      }
    }
  }
}

TEST_CASE("CGE from every stage of every topology matches the gradient") {
  const auto backend = make_target_backend();
  for (const char* genes : {"topology=vanilla,gnn=none", "topology=jk,gnn=none", "topology=residual,gnn=none",
                            "topology=gcnii,combine=before,gnn=gcn"}) {
    INFO(std::string(genes));
    SmallProblem problem(genes, {4, 3});
    problem.config.size = {3, 4, 1, 3, 4};
    const auto runner = problem.runner(*backend);
    const Vector gradient = gradient_at(*runner, problem, runner->weights());
    const Vector expected = moved(within(gradient, runner->parameters(), "ffn1.bias"), 1,
                                  within(gradient, runner->parameters(), "head1.bias"));
    const OptimizerOptions options{
        .method = Method::zo, .probe_chunk = 8, .estimates = {kCge}, .active = {"ffn1.bias", "head1.bias"}};
    CHECK_EQ(disagreement(estimate_of(*backend, problem, options, 3e-3F), expected, {1e-2}), "");
  }
}

TEST_CASE("an SZO that mixes its estimates limits only the CGE to the active weights") {
  const auto backend = make_target_backend();
  const SmallProblem problem("gnn=none");
  const auto runner = problem.runner(*backend);
  const ParameterLayout layout = runner->parameters();
  const Vector weights = runner->weights();
  const Vector uphill = within(gradient_at(*runner, problem, weights), layout, "head1.bias");
  const Vector cge_first =
      rge_by_hand(*runner, problem, ascended(weights, 0.5, uphill), kSecondEstimateSite, 2, 1);
  const Vector rge = rge_by_hand(*runner, problem, weights, kFirstEstimateSite, 2, 1);
  const Vector rge_first =
      within(gradient_at(*runner, problem, ascended(weights, 0.5, rge)), layout, "head1.bias");
  const Vector masked = rge_by_hand(*runner, problem, weights, kFirstEstimateSite, 2, 2,
                                    within(Vector(weights.size(), 1), layout, "blocks.1"));

  OptimizerOptions options{.method = Method::szo,
                           .queries = 2,
                           .probe_chunk = 16,
                           .radius = 0.5,
                           .estimates = {kCge, kOneSidedRge},
                           .active = {"head1.bias"}};
  CHECK_EQ(disagreement(estimate_of(*backend, problem, options), cge_first, {5e-3}), "");
  options.estimates = {kOneSidedRge, kCge};
  CHECK_EQ(disagreement(estimate_of(*backend, problem, options), rge_first, {5e-3}), "");
  CHECK_EQ(disagreement(
               estimate_of(*backend, problem, {.method = Method::zo, .queries = 2, .active = {"blocks.1"}}),
               masked, {5e-3}),
           "");
}

TEST_CASE("jitter gives the head's gradient exactly, and the rest as the CPU does") {
  const auto backend = make_target_backend(), cpu = make_cpu_backend(1);
  SmallProblem problem("gnn=gin");
  problem.config.size.layers = 1;
  const auto runner = problem.runner(*backend);
  const ParameterLayout layout = runner->parameters();
  const Vector gradient = gradient_at(*runner, problem, runner->weights());
  const OptimizerOptions options{
      .method = Method::jitter, .queries = 5, .probe_chunk = 4, .estimates = {kOneSidedRge}};
  const Vector found = estimate_of(*backend, problem, options);
  CHECK_EQ(disagreement(within(found, layout, "head"), within(gradient, layout, "head"), {1e-4}), "");
  CHECK_EQ(disagreement(found, estimate_of(*cpu, problem, options), {2e-3}), "");
}

// Times the damped covariance, a whitened row is the centred row again. One width goes to cuBLAS.
TEST_CASE("whitening solves its ridge system") {
  constexpr int kRows = 13, kCapacity = 16;
  const auto backend = make_target_backend();
  for (const int width : {1, 6, 132}) {
    CAPTURE(width);
    Random random(width, Purpose::generated_data);
    Vector input(kCapacity * width), centered(kRows * width);
    for (int i = 0; i < kRows * width; ++i)
      input[i] = 3 + random.normal() + (i % width > 0 ? 0.9 * input[i - 1] : 0);
    double squares = 0;
    for (int i = 0; i < kRows * width; ++i) {
      for (int row = 0; row < kRows; ++row)
        centered[i] += (input[i] - input[row * width + i % width]) / kRows;
      squares += centered[i] * centered[i];
    }

    MemoryPlan memory;
    ParameterLayout layout;
    const ModelConfig config;
    const DropoutRates dropout;
    const PassLimits limits{{.nodes = kCapacity}};
    Planner planner(config, dropout, limits, layout, memory);
    const Whitening whitening(planner, width);
    memory.commit(*backend, {.nodes = kCapacity, .width = width, .table_size = width * width});
    const DeviceBuffer<float> device_input(*backend, input);
    const DeviceBuffer<int32_t> count(*backend, std::vector{kRows});
    const Input result =
        whitening.apply({*backend, {{.nodes = {kCapacity, count.data()}}}}, {device_input.data()});
    Vector whitened(centered.size());
    backend->download(whitened.data(), result.data, whitened.size() * sizeof(float));

    const auto row_of = [&](const Vector& matrix, int row) {
      return std::span(matrix).subspan(row * width, width);
    };
    Vector restored = moved(Vector(whitened.size()), 0.3 / 1.3, whitened);
    for (int i = 0; i < kRows * width; ++i) {
      for (int row = 0; row < kRows; ++row)
        restored[i] += inner(row_of(whitened, i / width), row_of(centered, row)) *
                       centered[row * width + i % width] * width / squares / 1.3;
    }
    CHECK_EQ(disagreement(restored, centered, {1e-2}), "");
  }
}

// One of several ranks. It takes the others' losses from a log of what a lone rank exchanged.
class ReplayedRanks final : public Ranks {
 public:
  ReplayedRanks(int index, int count, std::vector<std::vector<double>>& log)
      : index_(index), count_(count), log_(log) {}

  int index() const override { return index_; }
  int count() const override { return count_; }
  void merge(std::span<double> values) override {
    if (count_ == 1) log_.emplace_back(values.begin(), values.end());
    const std::vector<double>& all = log_.at(exchanges_++);
    REQUIRE(all.size() == values.size());
    for (size_t i = 0; i < all.size(); ++i) {
      if (values[i] != 0) CHECK(values[i] == all[i]);
      computed += values[i] != 0;
      values[i] = all[i];
    }
  }

  int computed = 0;

 private:
  int index_, count_, exchanges_ = 0;
  std::vector<std::vector<double>>& log_;
};

TEST_CASE("ranks divide the probes among them, and each steps as one process does") {
  const auto backend = make_target_backend();
  SmallProblem problem("", {2, 3});
  problem.config.size = {1, 4, 1, 3, 4};
  for (OptimizerOptions options : {OptimizerOptions{.method = Method::szo,
                                                    .queries = 3,
                                                    .estimates = {kCge, kOneSidedRge},
                                                    .active = {"head2.bias", "0.ffn1.bias"},
                                                    .active_share = 0.5},
                                   OptimizerOptions{.method = Method::jitter, .queries = 2}}) {
    const auto trained = [&](Ranks* ranks) {
      options.ranks = ranks;
      const auto runner = problem.runner(*backend, options);
      for (uint32_t step = 0; step < 2; ++step) runner->step(problem.all, {step, 0.01F, kProbeSize});
      Vector weights_and_loss = runner->weights();
      weights_and_loss.push_back(static_cast<float>(runner->take_mean_loss()));
      return weights_and_loss;
    };
    const Vector expected = trained(nullptr);
    std::vector<std::vector<double>> log;
    ReplayedRanks alone(0, 1, log), first(0, 2, log), second(1, 2, log);
    for (ReplayedRanks* ranks : {&alone, &first, &second}) CHECK(same_bits(trained(ranks), expected));
    CHECK(first.computed + second.computed == alone.computed);
    CHECK(std::min(first.computed, second.computed) > 0);
  }
}

}  // namespace
}  // namespace graft::test
