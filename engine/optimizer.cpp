#include "engine/optimizer.hpp"

#include "engine/random_sites.hpp"

namespace graft {

Optimizer::Optimizer(const OptimizerOptions& options, int64_t size, uint64_t seed, MemoryPlan& memory)
    : options_(options),
      size_(size),
      seed_(seed),
      gradient_(memory.add<float>(size)),
      first_moment_(memory.add<float>(size)),
      second_moment_(memory.add<float>(size)) {
  if (options.backpropagates()) return;
  probes_ = memory.add<float>(size, options.replicas());
  losses_ = memory.add<double>(2 * options.queries);
  if (options.method == Method::szo) ascended_ = memory.add<float>(size);
}

void Optimizer::reset(Backend& backend) const {
  backend.zero(first_moment_.data(), size_ * sizeof(float));
  backend.zero(second_moment_.data(), size_ * sizeof(float));
}

// The two-sided random gradient estimate. Probes are written to replicas, so `center` keeps its bits.
void Optimizer::estimate(Backend& backend, Objective& objective, const RandomSite& directions,
                         const float* center) const {
  const int probes = 2 * options_.queries;
  for (int first = 0; first < probes; first += options_.replicas()) {
    const int replicas = std::min(options_.replicas(), probes - first);
    backend.perturb({size_, replicas, first, directions, center, probes_.replicas()});
    objective.evaluate(probes_.replicas(), replicas, losses_.data() + first);
  }
  backend.estimate_gradient({size_, options_.queries, directions, losses_.data(), gradient_.data()});
}

void Optimizer::step(Backend& backend, Objective& objective, const StepState* state, float* weights,
                     LossScale* scale) const {
  if (options_.backpropagates()) {
    objective.backpropagate(weights, gradient_.data());
  } else {
    estimate(backend, objective, {seed_, kFirstEstimateSite, state}, weights);
  }
  if (options_.method == Method::szo) {
    backend.ascend({size_, static_cast<float>(options_.radius), weights, gradient_.data(), ascended_.data()});
    estimate(backend, objective, {seed_, kSecondEstimateSite, state}, ascended_.data());
  }
  backend.adamw({.size = size_,
                 .state = state,
                 .weight_decay = static_cast<float>(options_.weight_decay),
                 .max_norm = static_cast<float>(options_.max_norm),
                 .gradient = gradient_.data(),
                 .weights = weights,
                 .first_moment = first_moment_.data(),
                 .second_moment = second_moment_.data(),
                 .scale = scale});
}

}  // namespace graft
