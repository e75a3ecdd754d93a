#include "tests/kernels/rig/real.hpp"

#include <algorithm>
#include <cmath>

namespace graft::test {
namespace {

// The partial derivative of one node by an earlier one.
struct Partial {
  int result;
  int argument;
  double slope;
};

std::vector<Partial> partials;
std::vector<double> derivatives;
int node_count = 0;
double kink_distance = INFINITY;

void depend(Real& result, Real argument, double slope) {
  if (argument.node < 0) return;
  if (result.node < 0) result.node = node_count++;
  partials.push_back({result.node, argument.node, slope});
}

Real computed(Real result, Real a, double a_slope, Real b = {}, double b_slope = 0) {
  depend(result, a, a_slope);
  depend(result, b, b_slope);
  return result;
}

}  // namespace

Real operator+(Real a, Real b) { return computed(a.value + b.value, a, 1, b, 1); }
Real operator-(Real a, Real b) { return computed(a.value - b.value, a, 1, b, -1); }
Real operator*(Real a, Real b) { return computed(a.value * b.value, a, b.value, b, a.value); }
Real operator/(Real a, Real b) {
  return computed(a.value / b.value, a, 1 / b.value, b, -a.value / (b.value * b.value));
}
Real exp(Real x) { return computed(std::exp(x.value), x, std::exp(x.value)); }
Real sqrt(Real x) { return computed(std::sqrt(x.value), x, 0.5 / std::sqrt(x.value)); }
Real tanh(Real x) { return computed(std::tanh(x.value), x, 1 - std::pow(std::tanh(x.value), 2)); }

Real leaky(Real x, double slope) {
  if (x.value != 0) kink_distance = std::min(kink_distance, std::abs(x.value));
  return x.value > 0 ? x : x * slope;
}

Real dot(std::span<const Real> a, std::span<const Real> b) {
  Real result;
  for (size_t i = 0; i < a.size(); ++i) {
    result.value += a[i].value * b[i].value;
    depend(result, a[i], b[i].value);
    depend(result, b[i], a[i].value);
  }
  return result;
}

std::vector<Real> softmax(std::vector<Real> scores) {
  const double highest = std::ranges::max(scores, {}, &Real::value).value;
  Real sum;
  for (Real& score : scores) sum += score = exp(score - highest);
  for (Real& score : scores) score = score / sum;
  return scores;
}

namespace tape {

void clear() {
  partials.clear();
  node_count = 0;
  kink_distance = INFINITY;
}

Real variable(double value) {
  Real result = value;
  result.node = node_count++;
  return result;
}

double nearest_kink() { return kink_distance; }

void differentiate(Real objective) {
  derivatives.assign(node_count, 0);
  if (objective.node >= 0) derivatives[objective.node] = 1;
  for (auto partial = partials.rbegin(); partial != partials.rend(); ++partial) {
    derivatives[partial->argument] += partial->slope * derivatives[partial->result];
  }
}

double derivative(Real x) { return derivatives.at(x.node); }

}  // namespace tape
}  // namespace graft::test
