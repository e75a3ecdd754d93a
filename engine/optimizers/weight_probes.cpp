// RGE and CGE. Probes are written to replicas, so the weights keep their bits, and start at the first stage
// that they change. RGE has one series of probes, and CGE one for each run of weights. With one side, the
// unmoved weights are a last series of one.
#include <fmt/core.h>

#include <cmath>

#include "data/input_error.hpp"
#include "engine/optimizers/gradient_source.hpp"
#include "engine/optimizers/probe_rounds.hpp"

namespace graft {
namespace {

constexpr int64_t kMostCoordinates = 1 << 28;

struct Series {
  int stage = 0;
  int directions = 0;
  Coordinates coordinates;
};

std::vector<Series> series_of(const WeightSet& weights, const EstimatePlan& plan) {
  if (plan.estimate.estimator == Estimator::rge) return {{weights.first_stage(), plan.queries}};
  if (weights.count() > kMostCoordinates) {
    throw InputError(fmt::format("CGE takes up to {} weights, not {}; choose fewer with --active",
                                 kMostCoordinates, weights.count()));
  }
  std::vector<Series> series;
  for (const auto& [first, size, stage] : weights.runs()) {
    const auto count = static_cast<int>(
        std::max<int64_t>(1, std::llround(plan.options.active_share * static_cast<double>(size))));
    series.push_back({stage, count, {first, size, count}});
  }
  return series;
}

std::vector<int> sizes_of(const std::vector<Series>& series, Sides sides) {
  std::vector<int> sizes(series.size());
  std::ranges::transform(series, sizes.begin(),
                         [&](const Series& one) { return one.directions * sides.count; });
  if (sides.count == 1) sizes.push_back(1);
  return sizes;
}

class WeightProbes final : public GradientSource {
 public:
  WeightProbes(WeightSet weights, const EstimatePlan& plan)
      : probed_(std::move(weights)),
        by_coordinate_(plan.estimate.estimator == Estimator::cge),
        sides_{plan.estimate.sides},
        seed_(plan.seed),
        site_(plan.site),
        series_(series_of(probed_, plan)),
        rounds_(sizes_of(series_, sides_), 1, plan.options, plan.memory),
        probes_(plan.probes) {
    if (!by_coordinate_ && !probed_.is_whole()) mask_ = plan.memory.add<float>(probed_.model_size());
  }

  void reset(Backend& backend) const override {
    if (mask_.data()) probed_.upload_mask(backend, mask_.data());
  }

  void compute(Objective& objective, const float* weights, float* gradient, bool reports) const override {
    Backend& backend = objective.backend();
    rounds_.run(objective, [&](const ProbeRounds::Chunk& chunk) { evaluate(objective, weights, chunk); });
    if (by_coordinate_) backend.zero(gradient, probed_.model_size() * sizeof(float));
    for (int index = 0; index < std::ssize(series_); ++index) {
      backend.estimate_gradient({.size = probed_.model_size(),
                                 .directions = series_[index].directions,
                                 .random = {seed_, site_, objective.state()},
                                 .losses = rounds_.losses(index),
                                 .gradient = gradient,
                                 .sides = sides_,
                                 .coordinates = series_[index].coordinates,
                                 .center_loss = rounds_.losses(static_cast<int>(series_.size())),
                                 .total = reports ? objective.total() : nullptr});
    }
    if (!by_coordinate_) probed_.zero_others(backend, gradient);
  }

  double rehearse(Objective& objective, const float* weights, float* /*gradient*/) const override {
    return rounds_.rehearse(objective,
                            [&](const ProbeRounds::Chunk& chunk) { evaluate(objective, weights, chunk); });
  }

  bool is_recordable() const override { return rounds_.is_recordable(); }
  Passes passes() const override { return {static_cast<double>(rounds_.probes())}; }
  int64_t reported_losses() const override { return rounds_.probes() - (sides_.count == 1 ? 1 : 0); }

 private:
  void evaluate(Objective& objective, const float* weights, const ProbeRounds::Chunk& chunk) const {
    if (chunk.series == std::ssize(series_)) return objective.evaluate({weights}, 1, 0, chunk.losses);
    const Series& series = series_[chunk.series];
    if (chunk.opens_series) objective.hold(weights, series.stage);
    objective.backend().perturb({probed_.model_size(),
                                 chunk.replicas,
                                 chunk.first_probe,
                                 {seed_, site_, objective.state()},
                                 weights,
                                 probes_.replicas(),
                                 sides_,
                                 series.coordinates,
                                 mask_.data()});
    objective.evaluate(probes_.replicas(), chunk.replicas, series.stage, chunk.losses);
  }

  WeightSet probed_;
  bool by_coordinate_;
  Sides sides_;
  uint64_t seed_;
  uint32_t site_;
  std::vector<Series> series_;
  ProbeRounds rounds_;
  Buffer<float> probes_, mask_;
};

}  // namespace

std::unique_ptr<GradientSource> make_weight_probes(WeightSet weights, const EstimatePlan& plan) {
  return std::make_unique<WeightProbes>(std::move(weights), plan);
}

}  // namespace graft
