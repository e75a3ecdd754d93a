#include "engine/layers/whitening.hpp"

#include <cmath>

namespace graft {
namespace {

constexpr float kDamping = 0.3F;  // as a share of the mean variance
constexpr double kInverseError = 1e-2;

}  // namespace

Whitening::Whitening(Planner& planner, int width)
    : width_(width),
      centered_(planner.single("centered", planner.node_matrix(width))),
      whitened_(planner.single("whitened", planner.node_matrix(width))),
      count_(planner.own<int32_t>(1)) {
  if (width > kWidestWhitened) return;
  for (const int turn : {0, 1}) {
    inverses_[turn] = planner.single("inverse " + std::to_string(turn), int64_t{width} * width);
    errors_[turn] = planner.single("error " + std::to_string(turn), int64_t{width} * width);
  }
}

// Newton and Schulz's iteration takes only products, of matrices that are all symmetric. Each round squares
// the error, whose largest eigenvalue starts at no more than 1 - damping / (width + damping).
Input Whitening::apply(const Pass& pass, Input input) const {
  Backend& backend = pass.backend;
  const auto product = [&](Rows rows, const float* left, const float* right, const float* added,
                           float* result) {
    return Linear{rows, 1, width_, width_, {left}, {right}, false, {.residual = {added}}, {result}};
  };
  float *centered = centered_.data(), *gram = errors_[1].data();
  backend.center({pass.nodes(), width_, input.data, centered});
  if (width_ > kWidestWhitened) return {centered};
  backend.zero(gram, sizeof(float) * width_ * width_);
  backend.linear_backward(product(pass.nodes(), centered, errors_[0].data(), nullptr, nullptr),
                          {{centered}, gram});

  auto* count = count_.data();
  backend.start_inverse({width_, kDamping, gram, inverses_[0].data(), errors_[0].data(), count});
  const int rounds = std::ceil(std::log2(-std::log(kInverseError) * (width_ / kDamping + 1)));
  for (int round = 0; round < rounds; ++round) {
    const float *inverse = inverses_[round % 2].data(), *error = errors_[round % 2].data();
    backend.linear(product({width_, count}, inverse, error, inverse, inverses_[1 - round % 2].data()));
    if (round + 1 < rounds)
      backend.linear(product({width_, count}, error, error, nullptr, errors_[1 - round % 2].data()));
  }
  backend.linear(product(pass.nodes(), centered, inverses_[rounds % 2].data(), nullptr, whitened_.data()));
  return {whitened_.data()};
}

}  // namespace graft
