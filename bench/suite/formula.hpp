// Checks an operation against its formula in float64, on some of its output's rows. For backward, only those
// rows get a gradient, and each input's is held against a central difference of the formula.
#pragma once

#include "bench/suite/arrays.hpp"
#include "bench/suite/case.hpp"

namespace graft::bench {

// As many rows as the formula can be afforded on, spread evenly, and `hardest`.
std::vector<int> rows_to_check(int rows, double flops_per_row, int hardest);

// Accumulates |found - expected| / |expected|. A value that is not finite makes it NaN.
class RelativeError {
 public:
  void add(double found, double expected);
  void require_finite(double found) { errors_ += 0 * found; }
  double value() const;

 private:
  double errors_ = 0, squares_ = 0;
};

// The larger, or NaN if either is.
double worse(double first, double second);

struct Formula {
  // Both return a relative error. The second leaves the whole of the output's gradient filled.
  double output_error(const Work& forward) const;
  double gradient_error(const Work& backward) const;

  const Arrays& arrays;
  std::vector<Operand*> inputs;
  Operand& output;  // its own random values serve as its gradient
  int width = 0;
  std::vector<int> rows;
  std::function<void(int row, std::span<double> values)> evaluate;  // `values` start as zeros

 private:
  std::vector<double> expected(int row) const;
  double slope_along(Operand& input) const;
};

}  // namespace graft::bench
