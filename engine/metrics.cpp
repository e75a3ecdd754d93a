#include "engine/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace graft {
namespace {

class Mean {
 public:
  void add(std::optional<double> value) {
    if (!value) return;
    sum_ += *value;
    ++count_;
  }
  std::optional<double> value() const { return count_ > 0 ? std::optional(sum_ / count_) : std::nullopt; }
  int count() const { return count_; }

 private:
  double sum_ = 0;
  int count_ = 0;
};

using TargetScores = std::vector<std::optional<double>>;

Score mean_of(TargetScores by_target) {
  Mean mean;
  for (const std::optional<double> value : by_target) mean.add(value);
  return {mean.value(), mean.count(), std::move(by_target)};
}

double surprise(double probability) {
  return -std::log(std::max(probability, std::numeric_limits<double>::min()));
}

// One target's labelled rows.
struct Column {
  std::vector<double> labels, predictions;
};

std::vector<Column> columns_of(size_t targets, std::span<const double> labels,
                               std::span<const double> predictions) {
  std::vector<Column> columns(targets);
  for (size_t i = 0; i < labels.size(); ++i) {
    if (std::isnan(labels[i])) continue;
    columns[i % targets].labels.push_back(labels[i]);
    columns[i % targets].predictions.push_back(predictions[i]);
  }
  return columns;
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

Scores score_classes(size_t classes, std::span<const double> labels, std::span<const double> predictions) {
  Mean right, entropy, balanced;
  std::vector<Mean> recalls(classes);
  for (size_t row = 0; row < labels.size(); ++row) {
    if (std::isnan(labels[row])) continue;
    const auto probabilities = predictions.subspan(row * classes, classes);
    const auto label = static_cast<ptrdiff_t>(labels[row]);
    const bool hit = std::ranges::max_element(probabilities) - probabilities.begin() == label;
    right.add(hit);
    recalls[label].add(hit);
    entropy.add(surprise(probabilities[label]));
  }
  for (const Mean& recall : recalls) balanced.add(recall.value());
  return {{{Metric::accuracy, mean_of({right.value()})},
           {Metric::balanced_accuracy, mean_of({balanced.value()})}},
          entropy.value()};
}

}  // namespace

std::string_view to_string(Metric metric) {
  constexpr std::string_view kNames[]{"roc_auc", "accuracy", "balanced_accuracy", "rmse", "mae"};
  return kNames[static_cast<int>(metric)];
}

Metric main_metric(LossKind loss) {
  constexpr Metric kByLoss[]{Metric::roc_auc, Metric::accuracy, Metric::rmse, Metric::mae};
  return kByLoss[static_cast<int>(loss)];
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

Scores score(const LabelSpace& space, std::span<const double> labels, std::span<const double> predictions) {
  if (space.task == Task::multiclass) return score_classes(space.outputs(), labels, predictions);
  const std::vector<Column> columns = columns_of(space.targets.size(), labels, predictions);
  return space.task == Task::binary ? score_binary(columns) : score_regression(columns, space.scaling);
}

}  // namespace graft
