// What graft bench makes of a check and of its samples.
#include <doctest/doctest.h>

#include <cmath>

#include "bench/suite/formula.hpp"
#include "bench/suite/suite.hpp"
#include "engine/memory_plan.hpp"
#include "kernels/cpu/cpu_backend.hpp"

namespace graft::bench {
namespace {

TEST_CASE("bench: the median, and the interquartile range over it") {
  const Timing timing = summarise({100, 4, 2, 3, 5});
  CHECK(timing.median_seconds == 4);
  CHECK(timing.least_seconds == 2);
  CHECK(timing.spread == 0.5);
  CHECK(summarise({1, 2, 4, 8}).median_seconds == 3);
}

TEST_CASE("bench: the roofline is the slower of moving and computing, and a cache helps only where warm") {
  const Roofline roofline{{{Precision::fp32, 1000}}, {{100, 50}, {200, 40}, {400, 10}}};
  CHECK(roofline.least_seconds({100, 0}, Precision::fp32, true) == 2);
  CHECK(roofline.least_seconds({100, 0}, Precision::fp32, false) == 10);
  CHECK(roofline.least_seconds({1000, 0}, Precision::fp32, true) == 100);
  CHECK(roofline.least_seconds({100, 7000}, Precision::fp32, true) == 7);
}

TEST_CASE("bench: a formula sees an output or a gradient that is a thousandth off") {
  const auto backend = make_cpu_backend(1);
  Arrays arrays(*backend);
  Operand &input = arrays.parameter(40), &output = arrays.parameter(40);
  const Formula squares{
      arrays, {&input}, output, 1, rows_to_check(40, 1, 0), [&](int row, std::span<double> values) {
        values[0] = input[row] * input[row];
      }};
  for (const float factor : {1.0F, 1.001F}) {
    const double forward = squares.output_error([&] {
      for (int i = 0; i < 40; ++i) output.values[i] = factor * input.values[i] * input.values[i];
    });
    const double backward = squares.gradient_error([&] {
      for (int i = 0; i < 40; ++i) input.gradient[i] = factor * 2 * input.values[i] * output.gradient[i];
    });
    CHECK((forward < 1e-4) == (factor == 1));
    CHECK((backward < 1e-4) == (factor == 1));
  }
}

TEST_CASE("bench: a wrong result is not timed, and what does not fit is skipped") {
  const auto backend = make_cpu_backend(1);
  const Timer timer(*backend, 0);
  const Case of{
      .passes = {"right", "wrong", "undefined", "large"}, .run = [](Backend&, const Measure& measure) {
        for (const auto& [pass, error] : {std::pair{"right", 0.0}, {"wrong", 1e-3}, {"undefined", NAN}})
          measure({.pass = pass, .work = [] {}, .check = [found = error](const Work&) { return found; }});
        throw DoesNotFit("too large");
      }};
  const std::vector<Result> results = run_case(*backend, timer, {{{Precision::fp32, 1}}, {{1, 1}}}, of);
  REQUIRE(results.size() == 4);
  const std::array expected{Status::ok, Status::failed, Status::failed, Status::skipped};
  for (size_t i = 0; i < results.size(); ++i) {
    CHECK(results[i].pass == of.passes[i]);
    CHECK(results[i].status == expected[i]);
    CHECK(results[i].warm.has_value() == (i == 0));
  }
}

}  // namespace
}  // namespace graft::bench
