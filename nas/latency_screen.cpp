#include "nas/latency_screen.hpp"

#include <algorithm>
#include <cmath>

#include "nas/gene_effects.hpp"
#include "nas/surrogates.hpp"

namespace graft {

// Clearly over is by a quarter, and by twice a large miss of the surrogate's besides. The largest would be
// that of a measurement that something else held up.
void LatencyScreen::refit() {
  predict_ = fit_gene_effects(logarithms_);
  std::vector<double> misses(logarithms_.size());
  for (int row = 0; row < logarithms_.size(); ++row)
    misses[row] = std::abs(predict_(logarithms_.features[row]) - logarithms_.scores[row]);
  std::ranges::sort(misses);
  margin_ = std::log(1.25) + 2 * misses[misses.size() * 3 / 4];
}

bool LatencyScreen::admits(const Architecture& architecture) {
  constexpr int kMeasuredPerFit = 32;
  const std::vector<double> features = features_of(architecture);
  const bool hopeless = predict_ && predict_(features) > std::log(limit_) + margin_;
  const std::optional<double> latency = hopeless ? std::nullopt : measure_(architecture);
  if (latency) {
    logarithms_.add(features, std::log(*latency));
    if (logarithms_.size() % kMeasuredPerFit == 0) refit();
  }
  const bool refuses = hopeless || latency > limit_;
  refused_ += refuses;
  return !refuses;
}

std::optional<double> LatencyScreen::fastest() const {
  if (logarithms_.scores.empty()) return std::nullopt;
  return std::exp(std::ranges::min(logarithms_.scores));
}

}  // namespace graft
