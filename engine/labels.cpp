#include "engine/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/input_error.hpp"

namespace graft {
namespace {

TargetScaling standardise(const std::vector<double>& values) {
  const auto [least, most] = std::ranges::minmax(values);
  if (least == most) return {least, 0};
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / count)};
}

void softmax(std::span<double> logits) {
  const double largest = std::ranges::max(logits);
  double total = 0;
  for (double& value : logits) total += value = std::exp(value - largest);
  for (double& value : logits) value /= total;
}

}  // namespace

int LabelSpace::outputs() const {
  return static_cast<int>(task == Task::multiclass ? targets.at(0).classes.size() : targets.size());
}

std::vector<float> LabelSpace::encode(std::span<const double> labels) const {
  std::vector<float> encoded(labels.size());
  for (size_t i = 0; i < labels.size(); ++i) {
    const auto [mean, scale] = scaling[i % scaling.size()];
    encoded[i] = static_cast<float>((labels[i] - mean) / (scale == 0 ? 1 : scale));
  }
  return encoded;
}

std::vector<double> LabelSpace::decode(std::span<const float> outputs) const {
  std::vector<double> values(outputs.begin(), outputs.end());
  const size_t width = this->outputs();
  for (size_t i = 0; i < values.size(); ++i) {
    if (task == Task::regression) {
      values[i] = scaling[i % width].mean + scaling[i % width].scale * values[i];
    } else if (task == Task::binary) {
      values[i] = 1 / (1 + std::exp(-values[i]));
    } else if (i % width == 0) {
      softmax(std::span(values).subspan(i, width));
    }
  }
  return values;
}

LabelSpace label_space(const Dataset& dataset, std::span<const int> train) {
  LabelSpace space{dataset.task, dataset.targets, {}};
  for (size_t column = 0; column < dataset.targets.size(); ++column) {
    std::vector<double> values;
    for (const int example : train) {
      const std::span<const double> labels = dataset.labels_of(example);
      for (size_t at = column; at < labels.size(); at += dataset.targets.size()) {
        if (!std::isnan(labels[at])) values.push_back(labels[at]);
      }
    }
    if (values.empty()) {
      throw InputError(
          fmt::format("\"{}\" has no label in the training part; leave it out, or try another seed or split",
                      dataset.targets[column].name));
    }
    space.scaling.push_back(dataset.task == Task::regression ? standardise(values) : TargetScaling{});
  }
  return space;
}

std::vector<float> balancing_weights(const Dataset& dataset, std::span<const int> train) {
  std::vector<double> counts(dataset.targets.at(0).classes.size());
  for (const int example : train) {
    for (const double label : dataset.labels_of(example)) {
      if (!std::isnan(label)) ++counts[static_cast<size_t>(label)];
    }
  }
  const double total = std::reduce(counts.begin(), counts.end());
  std::vector<float> weights(counts.size());
  std::ranges::transform(counts, weights.begin(), [&](double count) { return 1 - count / total; });
  return weights;
}

}  // namespace graft
