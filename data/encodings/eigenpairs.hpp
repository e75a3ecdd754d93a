// The largest eigenpairs of a large symmetric matrix, repeated ones included, in a bounded amount of work.
#pragma once

#include <cstdint>

#include "data/encodings/lanczos.hpp"

namespace graft {

struct Eigenproblem {
  MatrixProduct product;
  int rows = 0;                  // at least 50
  double lower = 0, upper = 0;   // bounds on the eigenvalues
  int count = 0;                 // of pairs wanted
  std::vector<Eigenpair> known;  // the very largest, which are not wanted
  int64_t max_products = 0;      // a few dozen more may be taken
  double tolerance = 1e-6;       // of a residual, over the width of the wanted part of the spectrum
};

struct Eigenpairs {
  std::vector<Eigenpair> pairs;  // orthonormal, largest first
  bool converged = true;         // otherwise nearly orthonormal mixtures from the top of the spectrum
};

Eigenpairs largest_eigenpairs(Eigenproblem problem);

}  // namespace graft
