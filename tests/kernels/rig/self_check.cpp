// The comparison and the tape, on which every other case relies.
#include <doctest/doctest.h>

#include "tests/kernels/rig/array.hpp"

namespace graft::test {
namespace {

TEST_SUITE_BEGIN("kernels");

TEST_CASE("the comparison sees one wrong element, a slight bias, and NaN on either side") {
  const std::vector<float> ones(100000, 1);
  CHECK(disagreement(ones, ones) == "");
  CHECK(disagreement(std::vector<float>(ones.size(), 1.00005F), ones) != "");
  CHECK(disagreement(std::vector<float>(5, 1), ones) != "");
  for (const float wrong : {1.001F, kNan, INFINITY}) {
    std::vector<float> spoiled = ones;
    spoiled[777] = wrong;
    CHECK(disagreement(spoiled, ones) != "");
    CHECK(disagreement(ones, spoiled) != "");
  }
}

TEST_CASE("the tape agrees with central differences") {
  const auto formula = [](const std::vector<Real>& x) {
    return dot(softmax(x), x) * tanh(x[0]) / sqrt(exp(x[1]) + 1) - leaky(x[1], 0.2) * relu(x[2]);
  };
  tape::clear();
  const std::vector<Real> point{tape::variable(0.3), tape::variable(-1.2), tape::variable(2)};
  tape::differentiate(formula(point));
  for (size_t i = 0; i < point.size(); ++i) {
    std::vector<Real> above = point, below = point;
    above[i].value += 1e-6;
    below[i].value -= 1e-6;
    CHECK(std::abs(tape::derivative(point[i]) - (formula(above).value - formula(below).value) / 2e-6) < 1e-8);
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace graft::test
