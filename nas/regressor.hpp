// What the surrogates share: rows of features with a score each go in, a function of one row comes out.
#pragma once

#include <functional>
#include <span>
#include <vector>

namespace graft {

// At least one row. The rows are of one length, and all numbers are finite.
struct Observations {
  std::vector<std::vector<double>> features;
  std::vector<double> scores;

  int size() const { return static_cast<int>(scores.size()); }

  void add(std::span<const double> row, double score) {
    features.emplace_back(row.begin(), row.end());
    scores.push_back(score);
  }
};

// Owns all that it needs, so it may outlive the observations it was fitted to.
using Regressor = std::function<double(std::span<const double> features)>;

}  // namespace graft
