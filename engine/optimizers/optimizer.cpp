#include "engine/optimizers/optimizer.hpp"

#include "engine/random_sites.hpp"

namespace graft {
namespace {

WeightSet weights_of_estimate(const OptimizerOptions& options, const ParameterLayout& layout, int index) {
  const bool unlimited = options.uses(Estimator::cge) && options.estimates[index].estimator == Estimator::rge;
  return {layout, unlimited ? std::span<const std::string>() : options.active, options.frozen};
}

}  // namespace

WeightSet trained_weights(const OptimizerOptions& options, const ParameterLayout& layout) {
  return weights_of_estimate(options, layout, options.estimate_count() - 1);
}

Optimizer::Optimizer(const OptimizerOptions& options, const ParameterLayout& layout, int graph_capacity,
                     uint64_t seed, MemoryPlan& memory)
    : options_(options),
      size_(layout.size()),
      seed_(seed),
      trained_(trained_weights(options, layout)),
      gradient_(memory.add<float>(size_)) {
  const auto vector_if = [&](bool needed) { return needed ? memory.add<float>(size_) : Buffer<float>(); };
  first_moment_ = vector_if(options.rule() == Update::adamw || options.momentum > 0);
  second_moment_ = vector_if(options.rule() == Update::adamw);
  mask_ = vector_if(!trained_.is_whole());
  ascended_ = vector_if(options.ascends());
  guide_ = vector_if(options.method == Method::looksam || options.method == Method::graphsam);
  own_gradient_ = vector_if(options.method == Method::looksam);
  if (options.method == Method::aesam) squares_ = memory.add<double>(1);

  const Buffer<float> probes =
      options.backpropagates() ? Buffer<float>() : memory.add<float>(size_, options.replicas());
  const auto make_source = [&](int index, uint32_t site) {
    if (options.backpropagates()) return make_backpropagation(trained_);
    const EstimatePlan plan{options, options.estimates[index], options.queries, seed, site, probes, memory};
    if (options.method == Method::jitter) return make_jitter(trained_, layout, graph_capacity, plan);
    return make_weight_probes(weights_of_estimate(options, layout, index), plan);
  };
  first_ = make_source(0, kFirstEstimateSite);
  if (options.ascends()) second_ = make_source(1, kSecondEstimateSite);
}

std::vector<float*> Optimizer::carried_vectors() const {
  std::vector vectors{first_moment_.data(), second_moment_.data(), guide_.data()};
  std::erase(vectors, nullptr);
  return vectors;
}

OptimizerState Optimizer::state(Backend& backend) const {
  const std::vector<float*> vectors = carried_vectors();
  OptimizerState state{std::vector<float>(vectors.size() * size_), watch_, taken_};
  for (size_t index = 0; index < vectors.size(); ++index)
    backend.download(&state.vectors[index * size_], vectors[index], size_ * sizeof(float));
  return state;
}

void Optimizer::restore(Backend& backend, const OptimizerState& state) {
  const std::vector<float*> vectors = carried_vectors();
  if (state.vectors.size() != vectors.size() * size_)
    throw std::invalid_argument("the state is another optimizer's");
  for (size_t index = 0; index < vectors.size(); ++index)
    backend.upload(vectors[index], &state.vectors[index * size_], size_ * sizeof(float));
  watch_ = state.watch;
  taken_ = state.taken;
}

void Optimizer::reset(Backend& backend) const {
  backend.zero(gradient_.data(), size_ * sizeof(float));
  for (float* vector : carried_vectors()) backend.zero(vector, size_ * sizeof(float));
  if (mask_.data()) trained_.upload_mask(backend, mask_.data());
  first_->reset(backend);
  if (second_) second_->reset(backend);
}

// Leaves it in gradient_, and returns whether both were taken.
bool Optimizer::find_gradient(Objective& objective, const float* weights, bool both, const StepPlace& place) {
  Backend& backend = objective.backend();
  float *gradient = gradient_.data(), *guide = guide_.data();
  const auto combine = [&](Formula formula, double weight, const float* first, const float* second,
                           float* output) {
    backend.combine({size_, formula, static_cast<float>(weight), first, second, output, objective.state(),
                     objective.scale(), squares_.data()});
  };
  const auto look_uphill = [&](const float* direction, bool reports) {
    combine(Formula::ascent, options_.radius, weights, direction, ascended_.data());
    second_->compute(objective, ascended_.data(), gradient, reports);
  };
  if (options_.method == Method::graphsam) {
    if (both) first_->compute(objective, weights, gradient, true);
    combine(both ? Formula::unscaled : Formula::average, options_.graphsam_beta, guide, gradient, guide);
    look_uphill(guide, !both);
    return both;
  }
  if (options_.method == Method::looksam) {
    float* own = own_gradient_.data();
    first_->compute(objective, weights, own, true);
    if (both) look_uphill(own, false);
    if (both) combine(Formula::rejection, 0, gradient, own, guide);
    if (!both) combine(Formula::lean, options_.looksam_alpha, own, guide, gradient);
    return both;
  }
  first_->compute(objective, weights, gradient, true);
  if (options_.method == Method::aesam) {
    double squares = 0;
    combine(Formula::unscaled, 0, gradient, gradient, nullptr);
    backend.download(&squares, squares_.data(), sizeof squares);
    both = watch_.is_high(squares, place.progress);
  }
  if (both) look_uphill(gradient, options_.method == Method::szo);
  return both;
}

void Optimizer::descend(Objective& objective, float* weights) const {
  const auto decay = static_cast<float>(options_.weight_decay),
             max_norm = static_cast<float>(options_.max_norm);
  if (options_.rule() == Update::sgd) {
    return objective.backend().sgd({size_, objective.state(), static_cast<float>(options_.momentum), decay,
                                    max_norm, gradient_.data(), weights, first_moment_.data(),
                                    objective.scale(), mask_.data()});
  }
  objective.backend().adamw({.size = size_,
                             .state = objective.state(),
                             .weight_decay = decay,
                             .max_norm = max_norm,
                             .gradient = gradient_.data(),
                             .weights = weights,
                             .first_moment = first_moment_.data(),
                             .second_moment = second_moment_.data(),
                             .scale = objective.scale(),
                             .mask = mask_.data()});
}

void Optimizer::step(Objective& objective, float* weights, uint32_t number, const StepPlace& place) {
  bool both = takes_both(options_, seed_, number, place);
  const auto work = [&] {
    objective.begin_step();
    both = find_gradient(objective, weights, both, place);
    descend(objective, weights);
  };
  const bool whole =
      options_.method != Method::aesam && first_->is_recordable() && (!second_ || second_->is_recordable());
  whole ? objective.recordings().replay(this, both, work) : work();
  for (const GradientSource* source : {first_.get(), both ? second_.get() : nullptr}) {
    if (source)
      taken_ = {taken_.forward + source->passes().forward, taken_.backward + source->passes().backward};
  }
}

double Optimizer::rehearse(Objective& objective, const float* weights) const {
  const double start = objective.recordings().time([&] { objective.begin_step(); });
  const double first = first_->rehearse(objective, weights, gradient());
  const double second =
      options_.method == Method::szo ? second_->rehearse(objective, weights, gradient()) : first;
  return start + first + share_taking_both(options_) * second;
}

int64_t Optimizer::reported_losses() const {
  return first_->reported_losses() + (options_.method == Method::szo ? second_->reported_losses() : 0);
}

Passes Optimizer::expected_passes() const {
  const Passes first = first_->passes(), second = second_ ? second_->passes() : Passes{};
  const double share = share_taking_both(options_);
  return {first.forward + share * second.forward, first.backward + share * second.backward};
}

}  // namespace graft
