// Float64 numbers that remember how they were computed. An oracle states only the forward formula of
// an operation in them, and one reverse sweep gives every element of every gradient.
#pragma once

#include <span>
#include <vector>

namespace graft::test {

struct Real {
  Real(double constant = 0) : value(constant) {}

  double value;
  int node = -1;  // on the tape; constants have none
};

Real operator+(Real a, Real b);
Real operator-(Real a, Real b);
Real operator*(Real a, Real b);
Real operator/(Real a, Real b);
inline Real& operator+=(Real& a, Real b) { return a = a + b; }
Real exp(Real x);
Real sqrt(Real x);
Real tanh(Real x);
Real leaky(Real x, double slope);
inline Real relu(Real x) { return leaky(x, 0); }
Real dot(std::span<const Real> a, std::span<const Real> b);
std::vector<Real> softmax(std::vector<Real> scores);

// There is one tape, which holds all that was computed from variables since it was cleared.
namespace tape {

void clear();
Real variable(double value);
// The least magnitude, other than 0, that leaky() has been given.
double nearest_kink();
void differentiate(Real objective);
// Of the objective that was last differentiated, with respect to `x`.
double derivative(Real x);

}  // namespace tape
}  // namespace graft::test
