#include "nas/gene_effects.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "nas/gene_coding.hpp"

namespace graft {
namespace {

// Of a score about what its genes predict, against the variance of the factors' effects.
constexpr double kNoiseVariance = 0.5;

class WeightPosterior {
 public:
  // A column of features for each score.
  WeightPosterior(const Eigen::MatrixXd& features, std::span<const double> scores) {
    Eigen::VectorXd centred = Eigen::VectorXd::Map(scores.data(), features.cols());
    mean_ = centred.mean();
    centred.array() -= mean_;
    Eigen::MatrixXd precision = features * features.transpose();
    precision.diagonal().array() += kNoiseVariance;
    weights_ = cholesky_.compute(precision).solve(features * centred);
    const double misfit = centred.dot(centred - features.transpose() * weights_);
    noise_ = std::max(0.0, misfit) / std::max(1.0, static_cast<double>(features.cols() - 1));
  }

  double mean() const { return mean_; }
  const Eigen::VectorXd& weights() const { return weights_; }
  double deviation_along(const Eigen::VectorXd& direction) const {
    return std::sqrt(noise_ * direction.dot(cholesky_.solve(direction)));
  }

 private:
  Eigen::LLT<Eigen::MatrixXd> cholesky_;
  Eigen::VectorXd weights_;
  double mean_ = 0, noise_ = 0;  // the second is a variance, in the scores' units
};

Architecture architecture_from(std::span<const double> features) {
  Architecture architecture;
  for (int gene = 0; gene < kGenes; ++gene) architecture.genes[gene] = static_cast<int>(features[gene]);
  return architecture;
}

std::vector<Architecture> architectures_in(const Observations& observations) {
  std::vector<Architecture> models(observations.size());
  std::ranges::transform(observations.features, models.begin(), architecture_from);
  return models;
}

}  // namespace

Regressor fit_gene_effects(const Observations& observations) {
  const std::vector<Architecture> models = architectures_in(observations);
  const GeneCoding coding(models);
  const WeightPosterior posterior(coding.features(models), observations.scores);
  return [coding, mean = posterior.mean(), weights = posterior.weights()](std::span<const double> features) {
    return mean + weights.dot(coding.features(architecture_from(features)));
  };
}

std::vector<GeneWorth> gene_worth(const Observations& observations) {
  const std::vector<Architecture> models = architectures_in(observations);
  const GeneCoding coding(models);
  const WeightPosterior posterior(coding.features(models), observations.scores);
  std::vector<GeneWorth> worth;
  for (const auto& [gene, value, trials, direction] : coding.contrasts())
    worth.push_back(
        {gene, value, trials, direction.dot(posterior.weights()), posterior.deviation_along(direction)});
  return worth;
}

struct GeneEffects::State {
  Eigen::MatrixXd features;
  Eigen::MatrixXd covariance = Eigen::MatrixXd::Identity(features.rows(), features.rows());  // of the weights
  Eigen::VectorXd variances = features.colwise().squaredNorm();  // of the predictions
};

GeneEffects::GeneEffects(std::span<const Architecture> models)
    : state_(new State{GeneCoding(models).features(models)}) {}

GeneEffects::~GeneEffects() = default;

std::vector<double> GeneEffects::predict(std::span<const int> measured,
                                         std::span<const double> scores) const {
  const Eigen::MatrixXd& features = state_->features;
  const WeightPosterior posterior(features(Eigen::all, measured), scores);
  const Eigen::VectorXd predictions = (features.transpose() * posterior.weights()).array() + posterior.mean();
  return {predictions.begin(), predictions.end()};
}

double GeneEffects::doubt(int model) const { return std::sqrt(std::max(0.0, state_->variances[model])); }

void GeneEffects::will_measure(int model) {
  auto& [features, covariance, variances] = *state_;
  const Eigen::VectorXd learned =
      covariance * features.col(model) / std::sqrt(variances[model] + kNoiseVariance);
  covariance.noalias() -= learned * learned.transpose();
  variances -= (features.transpose() * learned).cwiseAbs2();
}

}  // namespace graft
