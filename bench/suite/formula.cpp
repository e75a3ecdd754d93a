#include "bench/suite/formula.hpp"

#include <algorithm>
#include <cmath>

namespace graft::bench {
namespace {

constexpr double kFormulaFlops = 4e6;
constexpr int kFewestRows = 3, kMostRows = 128;
// Too short to cross a relu's corner between the points of a Grid. A power of two, or a hub's sum would round
// it.
constexpr double kStep = 0x1p-27;
constexpr double kLeastGradient = 0.05;  // of the output's; an input's may be all but zero

}  // namespace

std::vector<int> rows_to_check(int rows, double flops_per_row, int hardest) {
  const auto count =
      static_cast<int64_t>(std::clamp<double>(kFormulaFlops / flops_per_row, kFewestRows, kMostRows));
  std::vector<int> chosen{hardest};
  for (int64_t i = 0; i < count; ++i) chosen.push_back(static_cast<int>(i * (rows - 1) / (count - 1)));
  std::ranges::sort(chosen);
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  return chosen;
}

void RelativeError::add(double found, double expected) {
  require_finite(found);
  errors_ += (found - expected) * (found - expected);
  squares_ += expected * expected;
}

double RelativeError::value() const { return errors_ == 0 ? 0 : std::sqrt(errors_ / squares_); }

double worse(double first, double second) { return std::isnan(first) || first > second ? first : second; }

std::vector<double> Formula::expected(int row) const {
  std::vector<double> values(width);
  evaluate(row, values);
  return values;
}

double Formula::output_error(const Work& forward) const {
  arrays.fill(output.values, output.size, [](int64_t) { return NAN; });
  forward();
  RelativeError error;
  arrays.read(output.values, output.size, [&](int64_t, float value) { error.require_finite(value); });
  for (const int row : rows) {
    const std::vector<float> found = arrays.download(output.values + int64_t{row} * width, width);
    const std::vector<double> values = expected(row);
    for (int column = 0; column < width; ++column) error.add(found[column], values[column]);
  }
  return error.value();
}

double Formula::slope_along(Operand& input) const {
  double slope = 0;
  for (const int row : rows) {
    input.step = kStep;
    const std::vector<double> ahead = expected(row);
    input.step = -kStep;
    const std::vector<double> behind = expected(row);
    for (int column = 0; column < width; ++column)
      slope += output.value(int64_t{row} * width + column) * (ahead[column] - behind[column]);
  }
  input.step = 0;
  return slope / (2 * kStep);
}

double Formula::gradient_error(const Work& backward) const {
  Backend& backend = arrays.backend();
  backend.zero(output.gradient, output.size * sizeof(float));
  for (const int row : rows) {
    const int64_t first = int64_t{row} * width;
    arrays.fill(output.gradient + first, width, [&](int64_t column) { return output.value(first + column); });
  }
  for (Operand* input : inputs) backend.zero(input->gradient, input->size * sizeof(float));
  backward();

  // Along a direction of random signs, an error's projection is about as large as its norm.
  const double given_norm = std::sqrt(static_cast<double>(rows.size()) * width / 3);
  double error = 0;
  for (Operand* input : inputs) {
    double projection = 0, squares = 0;
    arrays.read(input->gradient, input->size, [&](int64_t index, double gradient) {
      projection += gradient * input->direction(index);
      squares += gradient * gradient;
    });
    error = worse(error, std::abs(projection - slope_along(*input)) /
                             std::max(std::sqrt(squares), kLeastGradient * given_norm));
  }
  arrays.fill(output.gradient, output.size, [&](int64_t index) { return output.value(index); });
  return error;
}

}  // namespace graft::bench
