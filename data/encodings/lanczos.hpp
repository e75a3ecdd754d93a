// Spectra's implicitly restarted Lanczos method behind a plain interface, so that it is compiled once.
#pragma once

#include <functional>
#include <span>
#include <vector>

namespace graft {

// y = A x, for a symmetric A.
using MatrixProduct = std::function<void(std::span<const double> x, std::span<double> y)>;

struct Eigenpair {
  double value = 0;
  std::vector<double> vector;  // of unit length
};

struct LanczosRun {
  int count = 1;  // of pairs wanted
  int basis = 0;  // vectors kept, more than `count`; a restart takes at most basis - count products
  int restarts = 0;
  double tolerance = 0;  // a residual over its eigenvalue
};

// The best approximations found to the largest eigenpairs, largest first, whether or not they converged.
// A's eigenvalues must be 0 or at least 1. Only one vector of a repeated eigenvalue is sure to be found.
std::vector<Eigenpair> lanczos(const MatrixProduct& product, std::vector<double> start,
                               const LanczosRun& run);

}  // namespace graft
