// Between a dataset's labels and a model's outputs. Regression is trained on standardised targets.
#pragma once

#include <span>
#include <vector>

#include "data/dataset.hpp"

namespace graft {

// value = mean + scale * output. A target that is constant in training has scale 0.
struct TargetScaling {
  double mean = 0;
  double scale = 1;
};

struct LabelSpace {
  Task task = Task::binary;
  std::vector<Target> targets;
  std::vector<TargetScaling> scaling;  // one per target

  int outputs() const;
  // Every graph's labels as the loss takes them.
  std::vector<float> encode(std::span<const double> labels) const;
  // Probabilities, or values in the original units.
  std::vector<double> decode(std::span<const float> outputs) const;
};

// Scales come from the training examples alone. Throws InputError if a target has no label among them.
LabelSpace label_space(const Dataset& dataset, std::span<const int> train);

// For multiclass: each class weighs the share of the training labels that are of other classes.
std::vector<float> balancing_weights(const Dataset& dataset, std::span<const int> train);

}  // namespace graft
