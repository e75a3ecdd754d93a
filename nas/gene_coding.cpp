#include "nas/gene_coding.hpp"

#include <algorithm>
#include <cmath>

namespace graft {
namespace {

// Prior variances, against that of the factors' own effects.
constexpr double kMeanVariance = 10, kPairVariance = 0.2;

// Whether there is a GNN at all is a factor apart from which one it is.
constexpr std::pair<Gene, std::string_view> kFactors[]{
    {Gene::topology, ""}, {Gene::combine, ""}, {Gene::gnn, ""},      {Gene::gnn, "none"},
    {Gene::pe, "le"},     {Gene::pe, "svd"},   {Gene::pe, "dc"},     {Gene::pe, "rwse"},
    {Gene::attn, "pem"},  {Gene::attn, "se"},  {Gene::attn, "mask"}, {Gene::scale, ""}};

bool has_effect(Gene gene, std::string_view member, const Architecture& architecture) {
  return architecture.gnn() != Gnn::none || !member.empty() || (gene != Gene::combine && gene != Gene::gnn);
}

}  // namespace

int GeneCoding::Factor::level_of(const Architecture& architecture) const {
  return has_effect(gene, member, architecture) ? levels[architecture[gene]] : -1;
}

// One-hot vectors less their mean, in an orthonormal basis (Helmert's), which takes one feature fewer. All
// the levels are equally far apart.
Eigen::VectorXd GeneCoding::Factor::code(int level) const {
  Eigen::VectorXd values = Eigen::VectorXd::Zero(std::ssize(counts) - 1);
  for (int next = std::max(1, level); level >= 0 && next < std::ssize(counts); ++next)
    values[next - 1] = (next == level ? -next : 1) / std::sqrt(next * (next + 1));
  return values;
}

GeneCoding::GeneCoding(std::span<const Architecture> models) {
  double own_variance = 0, pair_variance = 0;
  for (const auto& [gene, member] : kFactors) {
    std::vector<int> uses(gene_values(gene).size());
    for (const Architecture& model : models) uses[model[gene]] += has_effect(gene, member, model);
    Factor factor{gene, member, std::vector<int>(uses.size(), -1), std::vector<int>(member.empty() ? 0 : 2),
                  own_features_};
    for (size_t value = 0; value < uses.size(); ++value) {
      Architecture example;
      example[gene] = static_cast<int>(value);
      if (member.empty() && uses[value] == 0) continue;
      if (member.empty()) factor.counts.push_back(0);
      factor.levels[value] =
          member.empty() ? static_cast<int>(factor.counts.size()) - 1 : example.has(gene, member);
      factor.counts[factor.levels[value]] += uses[value];
    }
    if (factor.counts.size() < 2 || std::ranges::min(factor.counts) == 0) continue;
    const int width = static_cast<int>(factor.counts.size()) - 1;
    const double variance = width / (width + 1.0);
    size_ += width * (1 + own_features_);
    own_features_ += width;
    pair_variance += variance * own_variance;
    own_variance += variance;
    factors_.push_back(std::move(factor));
  }
  if (own_variance > 0) own_scale_ = std::sqrt(1 / own_variance);
  if (pair_variance > 0) pair_scale_ = std::sqrt(kPairVariance / pair_variance);
}

// The factors' own, then the pairs', and last a constant.
Eigen::VectorXd GeneCoding::features(const Architecture& architecture) const {
  Eigen::VectorXd values(size_);
  int next_pair = own_features_;
  for (const Factor& factor : factors_) {
    const Eigen::VectorXd code = factor.code(factor.level_of(architecture));
    const int earlier = factor.first_feature;
    values.segment(earlier, code.size()) = code;
    for (const double value : code) {
      values.segment(next_pair, earlier) = pair_scale_ * value * values.head(earlier);
      next_pair += earlier;
    }
  }
  values.head(own_features_) *= own_scale_;
  values[size_ - 1] = std::sqrt(kMeanVariance);
  return values;
}

Eigen::MatrixXd GeneCoding::features(std::span<const Architecture> models) const {
  Eigen::MatrixXd columns(size_, models.size());
  for (int index = 0; index < columns.cols(); ++index) columns.col(index) = features(models[index]);
  return columns;
}

std::vector<GeneCoding::Contrast> GeneCoding::contrasts() const {
  std::vector<Contrast> contrasts;
  for (const Factor& factor : factors_) {
    const auto add = [&](std::string_view value, int level, const Eigen::VectorXd& code) {
      Eigen::VectorXd direction = Eigen::VectorXd::Zero(size_);
      direction.segment(factor.first_feature, code.size()) = own_scale_ * code;
      contrasts.push_back({gene_name(factor.gene), value, factor.counts[level], direction});
    };
    if (!factor.member.empty()) add(factor.member, 1, factor.code(1) - factor.code(0));
    for (size_t value = 0; factor.member.empty() && value < factor.levels.size(); ++value) {
      if (const int level = factor.levels[value]; level >= 0)
        add(gene_values(factor.gene)[value], level, factor.code(level));
    }
  }
  return contrasts;
}

}  // namespace graft
