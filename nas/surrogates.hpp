// The regressors that can stand in for training, and the choice among them by cross-validation. The paper's
// six have scikit-learn's default settings.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/architecture.hpp"
#include "nas/regressor.hpp"

namespace graft {

enum class Surrogate {
  decision_tree,
  extra_tree,
  bagging,
  random_forest,
  adaboost,
  gaussian_process,
  gene_effects
};
inline constexpr std::array kAllSurrogates{
    Surrogate::decision_tree, Surrogate::extra_tree,       Surrogate::bagging,     Surrogate::random_forest,
    Surrogate::adaboost,      Surrogate::gaussian_process, Surrogate::gene_effects};
inline constexpr auto kPaperSurrogates = std::span(kAllSurrogates).first<6>();

// The genes' indices, which are the only features that gene_effects takes.
inline std::vector<double> features_of(const Architecture& architecture) {
  return {architecture.genes.begin(), architecture.genes.end()};
}

std::string_view surrogate_name(Surrogate surrogate);  // spelled as the enumerator is

Regressor fit_surrogate(Surrogate surrogate, const Observations& observations, uint64_t seed);

// Both figures compare the scores with the held-out predictions of all folds together.
struct CrossValidation {
  Surrogate surrogate;
  std::optional<double> mse;  // undefined for a single observation
  std::optional<double> tau;  // Kendall's; also undefined if the scores or the predictions are all equal
  std::vector<double> predictions;
};

// Five folds; row i is held out in fold i mod 5.
CrossValidation cross_validate(Surrogate surrogate, const Observations& observations, uint64_t seed);

// The earliest among equals. `reports` must not be empty.
Surrogate lowest_error(std::span<const CrossValidation> reports);

// Kendall's tau-b of two series of one length; undefined if either is constant.
std::optional<double> kendall_tau(std::span<const double> x, std::span<const double> y);

}  // namespace graft
