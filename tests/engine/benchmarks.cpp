// graft bench's cases and baselines pass their own checks on every target, and those checks can fail.
#include <doctest/doctest.h>

#include <cmath>
#include <set>

#include "bench/suite/suite.hpp"
#include "tests/support/target.hpp"

namespace graft::test {
namespace {

// Returns who did each case's passes.
std::set<std::string> check_all(Backend& backend, const bench::Sweep& sweep) {
  std::set<std::string> implementations;
  for (const bench::Case& of : bench::cases_of(sweep)) {
    std::vector<std::string> passes;
    of.run(backend, [&](const bench::Trial& trial) {
      INFO(of.name, " ", trial.pass, " by ", trial.implementation);
      const bool step = trial.step_graphs > 0;
      // First, so that nothing left by a real run can pass for its result.
      if (!step) CHECK_FALSE(trial.check([] {}) <= trial.tolerance);
      CHECK(trial.check(step ? trial.work : backend.record(trial.work)) <= trial.tolerance);
      CHECK(trial.cost.bytes > 0);
      implementations.insert(trial.implementation);
      if (trial.implementation == bench::kOurs) passes.push_back(trial.pass);
    });
    CHECK(passes == of.passes);
  }
  return implementations;
}

TEST_CASE("benchmarks: every case passes its check, and fails it where nothing was run") {
  const auto backend = make_target_backend();
  bench::Sweep sweep{.scales = {Scale::mini}, .widths = {12}, .setting = {.queries = 1}};
  sweep.samples.push_back(bench::generated_molecules(4, 9));
  const std::set<std::string> implementations = check_all(*backend, sweep);
  CHECK(implementations.contains("cublas") == (backend->kind() == "cuda"));
}

TEST_CASE("benchmarks: hubs, masks and half precision") {
  const auto backend = make_target_backend();
  bench::Sweep hubs{.names = {"gcn", "gat", "bfs"}, .widths = {8}};
  hubs.samples.push_back(bench::power_law_graph(260, 6));
  check_all(*backend, hubs);
  bench::Sweep halves{.names = {"attention"},
                      .scales = {Scale::large},
                      .setting = {parse_architecture("attn=se+mask"), Precision::fp16}};
  halves.samples.push_back(bench::generated_molecules(2, 7));
  check_all(*backend, halves);
}

TEST_CASE("benchmarks: peak arithmetic does all that it counts") {
  const auto backend = make_target_backend();
  bench::Arrays arrays(*backend);
  float* result = arrays.zeros(1);
  for (const Precision precision : {Precision::fp32, Precision::fp16}) {
    const double once = backend->exercise({precision, 1, result});
    const double done_once = arrays.download(result, 1)[0];
    const double threads = once / (2 * done_once);
    CHECK(threads >= 1);
    CHECK(threads == std::floor(threads));
    CHECK(backend->exercise({precision, 2, result}) == 2 * once);
    CHECK(arrays.download(result, 1)[0] == 2 * done_once);
  }
}

}  // namespace
}  // namespace graft::test
