// A regression tree on squared error. Every split considers all features; a leaf predicts its mean score.
#pragma once

#include <limits>
#include <vector>

#include "data/random.hpp"
#include "nas/regressor.hpp"

namespace graft {

struct TreeOptions {
  int max_depth = std::numeric_limits<int>::max();
  bool random_thresholds = false;  // one uniform threshold per feature, in place of every midpoint
};

// Fits the observations listed in `rows`, which may repeat. Of equally good features it picks one at random.
Regressor fit_tree(const Observations& observations, std::vector<int> rows, TreeOptions options,
                   Random& random);

}  // namespace graft
