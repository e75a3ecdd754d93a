// Regressors made of many trees.
#pragma once

#include "data/random.hpp"
#include "nas/regressor.hpp"

namespace graft {

// The mean of fully grown trees, each fitted to a bootstrap sample.
Regressor fit_bagged_trees(const Observations& observations, int tree_count, Random& random);

// AdaBoost.R2 with linear loss: the weighted median of up to 50 trees of depth 3, each fitted to a sample
// that favours the rows which earlier trees predicted badly.
Regressor fit_adaboost(const Observations& observations, Random& random);

}  // namespace graft
