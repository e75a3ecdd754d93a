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
inline constexpr std::array kMetricNames{"roc_auc", "accuracy", "balanced_accuracy", "rmse", "mae"};

constexpr std::string_view to_string(Metric metric) { return kMetricNames[static_cast<int>(metric)]; }
constexpr bool higher_is_better(Metric metric) { return metric != Metric::rmse && metric != Metric::mae; }
// The one that chooses among epochs and among architectures.
Metric main_metric(LossKind loss);
LossKind usual_loss(Task task);

bool suits(Metric metric, Task task);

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

class Mean {
 public:
  void add(std::optional<double> value);
  std::optional<double> value() const {
    return count_ > 0 ? std::optional(sum_ / static_cast<double>(count_)) : std::nullopt;
  }
  int64_t count() const { return count_; }

 private:
  double sum_ = 0;
  int64_t count_ = 0;
};

// Takes rows in any number of pieces. For multiclass it keeps none of them.
class Scorer {
 public:
  // One target's labelled rows.
  struct Column {
    std::vector<double> labels, predictions;
  };

  explicit Scorer(const LabelSpace& space);

  // `labels` is [rows, targets], and `predictions` is what LabelSpace::decode gives.
  void add(std::span<const double> labels, std::span<const double> predictions);
  Scores scores() const;

 private:
  const LabelSpace& space_;
  std::vector<Column> columns_;
  std::vector<Mean> recalls_;
  Mean right_, entropy_;
};

}  // namespace graft
