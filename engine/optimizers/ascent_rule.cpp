#include "engine/optimizers/ascent_rule.hpp"

#include "engine/random_sites.hpp"
#include "kernels/philox.hpp"

namespace graft {

bool takes_both(const OptimizerOptions& options, uint64_t seed, uint32_t step, const StepPlace& place) {
  switch (options.method) {
    case Method::looksam:
      return step % options.looksam_period == 0;
    case Method::rst:
      return unit_interval(philox(seed, {{0, 0, kAscentChanceSite, step}}).word[0]) < options.rst_chance;
    case Method::graphsam:
      return place.starts_epoch;
    default:
      return options.method == Method::sam || options.method == Method::szo;
  }
}

double share_taking_both(const OptimizerOptions& options) {
  switch (options.method) {
    case Method::looksam:
      return 1.0 / options.looksam_period;
    case Method::rst:
      return options.rst_chance;
    case Method::aesam:
      return 0.5;
    default:
      return options.method == Method::sam || options.method == Method::szo ? 1 : 0;
  }
}

bool NormWatch::is_high(double squares, double progress) {
  constexpr double kMemory = 0.9, kFirstDeviations = 1, kLastDeviations = -1;
  if (!std::isfinite(squares)) return false;
  mean = std::lerp(squares, mean, kMemory);
  variance = std::lerp((squares - mean) * (squares - mean), variance, kMemory);
  return squares >= mean + std::lerp(kFirstDeviations, kLastDeviations, progress) * std::sqrt(variance);
}

}  // namespace graft
