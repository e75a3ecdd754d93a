#include "engine/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace graft {
namespace {

using Column = Scorer::Column;
using TargetScores = std::vector<std::optional<double>>;

Score mean_of(TargetScores by_target) {
  Mean mean;
  for (const std::optional<double> value : by_target) mean.add(value);
  return {mean.value(), static_cast<int>(mean.count()), std::move(by_target)};
}

double surprise(double probability) {
  return -std::log(std::max(probability, std::numeric_limits<double>::min()));
}

Scores score_binary(const std::vector<Column>& columns) {
  TargetScores auc, accuracy;
  Mean entropy;
  for (const auto& [labels, predictions] : columns) {
    Mean right;
    for (size_t i = 0; i < labels.size(); ++i) {
      right.add((predictions[i] > 0.5) == (labels[i] == 1));
      entropy.add(surprise(labels[i] == 1 ? predictions[i] : 1 - predictions[i]));
    }
    auc.push_back(roc_auc(labels, predictions));
    accuracy.push_back(right.value());
  }
  return {{{Metric::roc_auc, mean_of(auc)}, {Metric::accuracy, mean_of(accuracy)}}, entropy.value()};
}

// A target that was constant in training is predicted without error, which would flatter the others' mean.
Scores score_regression(std::vector<Column> columns, std::span<const TargetScaling> scaling) {
  const auto varies = [](const TargetScaling& target) { return target.scale != 0; };
  if (std::ranges::any_of(scaling, varies)) {
    for (size_t target = 0; target < scaling.size(); ++target) {
      if (!varies(scaling[target])) columns[target] = {};
    }
  }
  TargetScores rmse, mae;
  for (const auto& [labels, predictions] : columns) {
    Mean squared, absolute;
    for (size_t i = 0; i < labels.size(); ++i) {
      squared.add((predictions[i] - labels[i]) * (predictions[i] - labels[i]));
      absolute.add(std::abs(predictions[i] - labels[i]));
    }
    rmse.push_back(squared.value() ? std::optional(std::sqrt(*squared.value())) : std::nullopt);
    mae.push_back(absolute.value());
  }
  return {{{Metric::rmse, mean_of(rmse)}, {Metric::mae, mean_of(mae)}}};
}

}  // namespace

void Mean::add(std::optional<double> value) {
  if (!value) return;
  sum_ += *value;
  ++count_;
}

Metric main_metric(LossKind loss) {
  constexpr Metric kByLoss[]{Metric::roc_auc, Metric::accuracy, Metric::rmse, Metric::mae, Metric::rmse};
  return kByLoss[static_cast<int>(loss)];
}

LossKind usual_loss(Task task) {
  if (task == Task::regression) return LossKind::mse;
  return task == Task::binary ? LossKind::binary : LossKind::multiclass;
}

bool suits(Metric metric, Task task) {
  if (metric == Metric::accuracy) return task != Task::regression;
  if (metric == Metric::roc_auc) return task == Task::binary;
  return task == (metric == Metric::balanced_accuracy ? Task::multiclass : Task::regression);
}

std::optional<double> roc_auc(std::span<const double> labels, std::span<const double> predictions) {
  std::vector<double> positives, negatives;
  for (size_t i = 0; i < labels.size(); ++i)
    (labels[i] == 1 ? positives : negatives).push_back(predictions[i]);
  if (positives.empty() || negatives.empty()) return std::nullopt;
  std::ranges::sort(negatives);
  double wins = 0;
  for (const double positive : positives) {
    const auto ties = std::ranges::equal_range(negatives, positive);
    wins += static_cast<double>(ties.begin() - negatives.begin()) + 0.5 * static_cast<double>(ties.size());
  }
  return wins / static_cast<double>(positives.size() * negatives.size());
}

Scorer::Scorer(const LabelSpace& space)
    : space_(space), columns_(space.targets.size()), recalls_(space.outputs()) {}

void Scorer::add(std::span<const double> labels, std::span<const double> predictions) {
  for (size_t i = 0; i < labels.size(); ++i) {
    if (std::isnan(labels[i])) continue;
    if (space_.task != Task::multiclass) {
      columns_[i % columns_.size()].labels.push_back(labels[i]);
      columns_[i % columns_.size()].predictions.push_back(predictions[i]);
      continue;
    }
    const auto probabilities = predictions.subspan(i * recalls_.size(), recalls_.size());
    const auto label = static_cast<ptrdiff_t>(labels[i]);
    const bool hit = std::ranges::max_element(probabilities) - probabilities.begin() == label;
    right_.add(hit);
    recalls_[label].add(hit);
    entropy_.add(surprise(probabilities[label]));
  }
}

Scores Scorer::scores() const {
  if (space_.task == Task::binary) return score_binary(columns_);
  if (space_.task == Task::regression) return score_regression(columns_, space_.scaling);
  Mean balanced;
  for (const Mean& recall : recalls_) balanced.add(recall.value());
  return {{{Metric::accuracy, mean_of({right_.value()})},
           {Metric::balanced_accuracy, mean_of({balanced.value()})}},
          entropy_.value()};
}

}  // namespace graft
