// Perturbation and the gradient estimate, against directions that are drawn in float64.
#include <doctest/doctest.h>

#include "tests/kernels/rig/rig.hpp"

namespace graft::test {
namespace {

struct PerturbationCase {
  int size, first_probe;
};

void perturbation(Rig& rig, const PerturbationCase& c) {
  Array& center = rig.parameter("center", 1, c.size).shared();
  Array& probes = rig.output("probes", rig.fixed_rows(1), c.size);
  const Perturbation op{c.size, rig.replicas(), c.first_probe, rig.random_site(), center.data(), probes};
  const auto oracle = [&] {
    const int probe = c.first_probe + rig.replica();
    const double signed_size = probe % 2 == 0 ? rig.step().probe_size : -rig.step().probe_size;
    for (int i = 0; i < c.size; ++i)
      probes(0, i) = center(0, i) + signed_size * rig.normal_draw(probe / 2, i);
  };
  rig.run({.forward = [&] { rig.backend().perturb(op); }, .oracle = oracle});
}

struct EstimateCase {
  int size, directions;
};

void gradient_estimate(Rig& rig, const EstimateCase& c) {
  // The differences between these losses are lost in float32.
  Random random(c.size, Purpose::generated_data);
  std::vector<double> losses(2 * c.directions);
  for (double& loss : losses) loss = 3 + 1e-7 * random.normal();
  const DeviceBuffer<double> device_losses(rig.backend(), losses);
  Array& gradient = rig.output("gradient", rig.fixed_rows(1), c.size);
  const GradientEstimate op{c.size, c.directions, rig.random_site(), device_losses.data(), gradient.data()};
  const auto oracle = [&] {
    std::ranges::fill(gradient.values(), 0);
    for (int k = 0; k < c.directions; ++k) {
      const double slope = (losses[2 * k] - losses[2 * k + 1]) / (2 * rig.step().probe_size);
      for (int i = 0; i < c.size; ++i) gradient(0, i) += slope * rig.normal_draw(k, i) / c.directions;
    }
  };
  rig.run({.forward = [&] { rig.backend().estimate_gradient(op); }, .oracle = oracle});
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("perturbation") {
  const Variants variants{{.name = "2 probes", .replayed = true, .replicas = 2},
                          {.name = "padded", .replicas = 6, .strides = Strides::padded},
                          {.name = "odd strides", .replicas = 4, .strides = Strides::odd},
                          {.name = "one array misaligned", .replicas = 2, .misaligned = kEachArrayInTurn}};
  check(perturbation, {1, 0}, variants);
  check(perturbation, {7, 2}, variants);
  check(perturbation, {64, 0}, variants);
  check(perturbation, {130, 6}, variants);
  check(perturbation, {5001, 600}, variants);
}

TEST_CASE("gradient estimate") {
  const Variants variants{kReplayed, kMisaligned};
  check(gradient_estimate, {1, 1}, variants);
  check(gradient_estimate, {7, 300}, variants);
  check(gradient_estimate, {64, 1}, variants);
  check(gradient_estimate, {130, 33}, variants);
  check(gradient_estimate, {5001, 3}, variants);
}

TEST_SUITE_END();

}  // namespace
}  // namespace graft::test
