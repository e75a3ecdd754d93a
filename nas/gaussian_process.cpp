#include "nas/gaussian_process.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <limits>

namespace graft {
namespace {

constexpr double kJitter = 1e-10;
constexpr double kLowerBound = 1e-5;
constexpr double kUpperBound = 1e5;
constexpr double kScanStep = 0.5;  // in the logarithm of the length
constexpr int kRefinements = 24;

double rbf(std::span<const double> a, std::span<const double> b, double length) {
  double squared_distance = 0;
  for (size_t i = 0; i < a.size(); ++i) squared_distance += (a[i] - b[i]) * (a[i] - b[i]);
  return std::exp(-0.5 * squared_distance / (length * length));
}

Eigen::LLT<Eigen::MatrixXd> factorise(const Eigen::MatrixXd& correlation, double amplitude) {
  Eigen::MatrixXd covariance = amplitude * correlation;
  covariance.diagonal().array() += kJitter;
  return Eigen::LLT<Eigen::MatrixXd>(covariance);
}

struct Posterior {
  double length;
  double log_likelihood = -std::numeric_limits<double>::infinity();  // up to a constant
  Eigen::VectorXd weights;                                           // of each row's rbf in a prediction
};

// At one length the best amplitude has a closed form, as far as the jitter is negligible. A length at
// which the covariance is numerically singular has no likelihood.
Posterior fit_at(const Observations& observations, double length) {
  const int count = observations.size();
  const Eigen::VectorXd scores = Eigen::VectorXd::Map(observations.scores.data(), count);
  Eigen::MatrixXd correlation(count, count);
  for (int i = 0; i < count; ++i) {
    for (int j = 0; j <= i; ++j) {
      correlation(i, j) = correlation(j, i) = rbf(observations.features[i], observations.features[j], length);
    }
  }
  Eigen::VectorXd solved = factorise(correlation, 1).solve(scores);
  const double amplitude = std::clamp(scores.dot(solved) / count, kLowerBound, kUpperBound);
  const auto cholesky = factorise(correlation, amplitude);
  if (cholesky.info() != Eigen::Success) return {length};
  solved = cholesky.solve(scores);
  const double half_log_determinant = cholesky.matrixLLT().diagonal().array().log().sum();
  return {length, -0.5 * scores.dot(solved) - half_log_determinant, amplitude * solved};
}

// The likelihood can have several peaks and is flat at short lengths, so the whole range is scanned before
// closing in. Length 1 stands where the data says nothing.
Posterior most_likely(const Observations& observations) {
  Posterior best = fit_at(observations, 1);
  const auto consider = [&](double length) {
    Posterior other = fit_at(observations, std::clamp(length, kLowerBound, kUpperBound));
    if (other.log_likelihood > best.log_likelihood) best = std::move(other);
  };
  const int scan_steps = static_cast<int>(std::log(kUpperBound / kLowerBound) / kScanStep);
  for (int step = 0; step <= scan_steps; ++step) consider(kLowerBound * std::exp(step * kScanStep));
  for (int halvings = 1; halvings <= kRefinements; ++halvings) {
    const double centre = best.length;
    const double factor = std::exp(std::ldexp(kScanStep, -halvings));
    consider(centre / factor);
    consider(centre * factor);
  }
  return best;
}

}  // namespace

Regressor fit_gaussian_process(const Observations& observations) {
  return [rows = observations.features,
          posterior = most_likely(observations)](std::span<const double> features) {
    double sum = 0;
    for (int row = 0; row < posterior.weights.size(); ++row) {
      sum += posterior.weights[row] * rbf(rows[row], features, posterior.length);
    }
    return sum;
  };
}

}  // namespace graft
