// Scores of predictions, over the labels that are present. Scores are fractions, or in the labels' units.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "engine/labels.hpp"
#include "kernels/training_ops.hpp"

namespace graft {

enum class Metric { roc_auc, accuracy, balanced_accuracy, rmse, mae };

std::string_view to_string(Metric metric);
constexpr bool higher_is_better(Metric metric) { return metric != Metric::rmse && metric != Metric::mae; }
// The one that chooses among epochs and among architectures.
Metric main_metric(LossKind loss);

struct Score {
  std::optional<double> value;  // the mean over the targets for which it is defined
  int targets = 0;              // how many those are
  std::vector<std::optional<double>> by_target;
};

struct Scores {
  std::map<Metric, Score> metrics;      // all that suit the task
  std::optional<double> cross_entropy;  // of a classification with any label
};

// The share of positive-negative pairs in the right order, ties counting half. Needs both classes.
std::optional<double> roc_auc(std::span<const double> labels, std::span<const double> predictions);

// `labels` is [rows, targets], and `predictions` is what LabelSpace::decode gives.
Scores score(const LabelSpace& space, std::span<const double> labels, std::span<const double> predictions);

}  // namespace graft
