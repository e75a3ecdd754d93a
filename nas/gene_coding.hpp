// Architectures as features in which no value of a gene lies between two others. A factor is a gene or, for
// the genes that are sets, one member. There are features for each factor, and for each pair of factors.
#pragma once

#include <Eigen/Core>
#include <span>
#include <string_view>
#include <vector>

#include "engine/architecture.hpp"

namespace graft {

class GeneCoding {
 public:
  // A value's difference from the mean of its gene's, or a member's presence from its absence.
  struct Contrast {
    std::string_view gene, value;
    int models = 0;  // that have it
    Eigen::VectorXd direction;
  };

  // Only the values that these models have are told apart; any other counts as their mean.
  explicit GeneCoding(std::span<const Architecture> models);

  // Scaled so that weights of variance 1 give the factors' own effects a variance of about 1 in all.
  Eigen::VectorXd features(const Architecture& architecture) const;
  // A column for each.
  Eigen::MatrixXd features(std::span<const Architecture> models) const;
  std::vector<Contrast> contrasts() const;

 private:
  struct Factor {
    Gene gene;
    std::string_view member;  // empty for the gene as a whole
    std::vector<int> levels;  // by the gene's value; -1 for a value that no model has
    std::vector<int> counts;  // of the models, by level
    int first_feature = 0;

    int level_of(const Architecture& architecture) const;
    Eigen::VectorXd code(int level) const;
  };

  std::vector<Factor> factors_;
  int own_features_ = 0, size_ = 1;
  double own_scale_ = 0, pair_scale_ = 0;
};

}  // namespace graft
