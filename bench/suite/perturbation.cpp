// A chunk of a model's probes, and the gradient estimate from all its directions.
#include "bench/suite/formula.hpp"
#include "data/molecule_features.hpp"
#include "engine/model.hpp"
#include "kernels/philox.hpp"

namespace graft::bench {
namespace {

constexpr StepState kState{.step = 3, .probe_size = 0.5F};

double normal_draw(int direction, int index) {
  const PhiloxBlock block = draw_block({.state = &kState}, index / kNormalDrawsPerBlock, direction);
  return normal_draws(block).value[index % kNormalDrawsPerBlock];
}

void run(Backend& backend, int size, int replicas, int directions, const Measure& measure) {
  backend.reserve({.replicas = replicas});
  Arrays arrays(backend);
  const RandomSite random{.state = arrays.copy_of(std::vector{kState})};
  Operand& center = arrays.parameter(size);
  const int64_t stride = (int64_t{size} + 63) / 64 * 64;  // as a model's replicas are aligned
  const Perturbation perturbation{size,   replicas,      0,
                                  random, center.values, {arrays.zeros(stride * replicas), stride}};
  const std::vector<int> indices = rows_to_check(size, 1, 0);
  const auto check_probes = [&](const Work& work) {
    work();
    RelativeError error;
    for (int probe = 0; probe < replicas; ++probe) {
      for (const int index : indices) {
        const double move = (probe % 2 == 0 ? 1 : -1) * kState.probe_size * normal_draw(probe / 2, index);
        error.add(arrays.download(perturbation.probes[probe] + index, 1)[0], center[index] + move);
      }
    }
    return error.value();
  };
  measure({"probes",
           kOurs,
           {4.0 * size * (1 + replicas), 2.0 * size * replicas},
           [&] { backend.perturb(perturbation); },
           check_probes});

  std::vector<double> losses(2 * static_cast<size_t>(directions));
  for (int probe = 0; probe < std::ssize(losses); ++probe) losses[probe] = center.value(probe);
  const GradientEstimate estimate{size, directions, random, arrays.copy_of(losses), center.gradient};
  const auto check_estimate = [&](const Work& work) {
    work();
    RelativeError error;
    for (const int index : indices) {
      double sum = 0;
      for (int k = 0; k < directions; ++k) sum += (losses[2 * k] - losses[2 * k + 1]) * normal_draw(k, index);
      error.add(arrays.download(center.gradient + index, 1)[0], sum / (2 * kState.probe_size * directions));
    }
    return error.value();
  };
  measure({"estimate",
           kOurs,
           {4.0 * size, 2.0 * size * directions},
           [&] { backend.estimate_gradient(estimate); },
           check_estimate});
}

}  // namespace

Case perturbation_case(const Setting& setting) {
  const auto size = static_cast<int>(parameters_of({.architecture = setting.architecture,
                                                    .size = size_of(setting.architecture.scale()),
                                                    .schema = molecule_schema()})
                                         .size());
  return {"perturbation",
          nullptr,
          {{"weights", size}, {"replicas", setting.probe_chunk}, {"queries", setting.queries}},
          {"probes", "estimate"},
          [=](Backend& backend, const Measure& measure) {
            run(backend, size, setting.probe_chunk, setting.queries, measure);
          }};
}

}  // namespace graft::bench
