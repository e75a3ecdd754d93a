// What a step at learning rate 0 reads of the loss, and arithmetic on flat vectors.
#pragma once

#include <cmath>

#include "tests/engine/small_problem.hpp"

namespace graft::test {

inline constexpr uint32_t kStep = 5;
inline constexpr float kProbeSize = 1e-2F;

using Vector = std::vector<float>;

inline double length(std::span<const float> values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
}

inline Vector moved(Vector from, double distance, const Vector& along) {
  for (size_t i = 0; i < from.size(); ++i) from[i] += static_cast<float>(distance * along[i]);
  return from;
}

inline double loss_at(Runner& runner, const SmallProblem& problem, const Vector& weights,
                      uint32_t step = kStep) {
  runner.set_weights(weights);
  runner.step(problem.all, {step});
  return runner.take_mean_loss();
}

inline double slope_along(Runner& runner, const SmallProblem& problem, const Vector& weights,
                          const Vector& direction, double size) {
  return (loss_at(runner, problem, moved(weights, size, direction)) -
          loss_at(runner, problem, moved(weights, -size, direction))) /
         (2 * size);
}

// By backpropagation, which the golden cases check.
inline Vector gradient_at(Runner& runner, const SmallProblem& problem, const Vector& weights,
                          uint32_t step = kStep) {
  loss_at(runner, problem, weights, step);
  return runner.gradient();
}

inline double inner(std::span<const float> first, std::span<const float> second) {
  return std::inner_product(first.begin(), first.end(), second.begin(), 0.0);
}

inline double cosine(std::span<const float> first, std::span<const float> second) {
  return inner(first, second) / length(first) / length(second);
}

inline Vector ascended(const Vector& weights, double radius, const Vector& direction) {
  return moved(weights, radius / length(direction), direction);
}

// With zeros outside the tensors whose names have this text.
inline Vector within(const Vector& values, const ParameterLayout& layout, std::string_view text) {
  Vector part(values.size());
  for (const auto& tensor : layout.tensors()) {
    if (tensor.name.find(text) != std::string::npos)
      std::copy_n(&values[tensor.offset], tensor.size, &part[tensor.offset]);
  }
  return part;
}

}  // namespace graft::test
