// Comparison of computed arrays with expected ones. NaN or infinity on either side is a mismatch.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <sstream>
#include <string>
#include <vector>

namespace graft::test {

// The norm of the error may reach `relative` times that of the expected values, and any one error
// kElementSlack times its share of that. A `relative` of 0 asks for equality, in the sign of zero too.
struct Tolerance {
  double relative = 2e-5;
  double least_scale = 0;  // stands in for a smaller root mean square, where terms of this size cancel
};

inline constexpr double kElementSlack = 5;

// Empty if the arrays agree; otherwise says where they do not.
template <typename Actual, typename Expected>
std::string disagreement(const std::vector<Actual>& actual, const std::vector<Expected>& expected,
                         Tolerance tolerance = {}) {
  std::ostringstream message;
  message.precision(9);
  if (actual.size() != expected.size()) {
    message << actual.size() << " elements, not " << expected.size();
    return message.str();
  }
  if (expected.empty()) return {};
  const auto size = static_cast<double>(expected.size());
  double squares = 0, error_squares = 0;
  for (const double value : expected) squares += value * value;
  const double scale = std::max(std::sqrt(squares / size), tolerance.least_scale);

  size_t wrong = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double got = actual[i], wanted = expected[i], error = std::abs(got - wanted);
    error_squares += error * error;
    const bool close = std::isfinite(error) &&
                       error <= kElementSlack * tolerance.relative * (scale + std::abs(wanted)) &&
                       (tolerance.relative > 0 || std::signbit(got) == std::signbit(wanted));
    if (!close && wrong++ == 0) message << "element " << i << " is " << got << ", not " << wanted;
  }
  const double error = std::sqrt(error_squares / size);
  if (wrong > 0) {
    message << "; " << wrong << " of " << expected.size() << " are wrong";
  } else if (!(error <= tolerance.relative * scale)) {
    message << "the relative error is " << error / scale << ", over " << tolerance.relative;
  }
  return message.str();
}

template <typename T>
bool same_bits(const std::vector<T>& first, const std::vector<T>& second) {
  return std::ranges::equal(std::as_bytes(std::span(first)), std::as_bytes(std::span(second)));
}

}  // namespace graft::test
