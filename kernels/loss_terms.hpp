// One label's part in a loss, and in the merging of views, for every backend. All is in float64: there are
// few outputs, and probes subtract one loss from another.
#pragma once

#include "kernels/training_ops.hpp"

namespace graft {

struct Tally {
  double sum = 0, count = 0;
};

// The outputs that one label has in each view: a class's logits, or one value.
class LabelOutputs {
 public:
  GRAFT_HOST_DEVICE LabelOutputs(const Loss& op, int replica, int64_t label)
      : op_(op),
        values_(op.kind == LossKind::multiclass ? op.width : 1),
        label_(label),
        start_(label * values_ + label / op.labels_per_row() * (op.views - 1) * op.width),
        first_(op.output[replica] + start_) {}

  GRAFT_HOST_DEVICE void add_to(Tally& tally) const {
    if (std::isnan(label())) return;
    double loss = 0;
    for (int view = 0; view < op_.views; ++view) loss += loss_of(of(view));
    for (int i = 0; op_.views == 2 && i < values_; ++i) loss += kDisagreement * gap(i) * gap(i) / values_;
    tally.sum += op_.weight_of(label()) * loss;
    tally.count += op_.weight_of(label());
  }

  // With a divisor of 0 it writes zeros, and reads nothing.
  GRAFT_HOST_DEVICE void write_gradient(double divisor) const {
    const bool present = divisor != 0 && !std::isnan(label());
    for (int view = 0; view < op_.views; ++view) {
      const double log_sum = present && op_.kind == LossKind::multiclass ? log_sum_exp(of(view)) : 0;
      for (int i = 0; i < values_; ++i) {
        double slope = present ? slope_of(of(view)[i] - log_sum, i) : 0;
        if (present && op_.views == 2) slope += (view == 0 ? 2 : -2) * kDisagreement * gap(i) / values_;
        op_.gradient[start_ + int64_t{view} * op_.width + i] =
            static_cast<float>(present ? slope * op_.weight_of(label()) / divisor : 0);
      }
    }
  }

  GRAFT_HOST_DEVICE void merge_into(float* merged) const {
    const bool classes = op_.kind == LossKind::multiclass;
    const double first_sum = classes ? log_sum_exp(of(0)) : 0, second_sum = classes ? log_sum_exp(of(1)) : 0;
    for (int i = 0; i < values_; ++i) {
      const double first = of(0)[i] - first_sum, second = of(1)[i] - second_sum;
      double value = classes ? log_mean_exp(first, second) : (first + second) / 2;
      if (op_.kind == LossKind::binary) {
        value = log_mean_exp(-softplus(-first), -softplus(-second)) -
                log_mean_exp(-softplus(first), -softplus(second));
      }
      merged[label_ * values_ + i] = static_cast<float>(value);
    }
  }

 private:
  static constexpr double kDisagreement = 0.1;

  GRAFT_HOST_DEVICE static double softplus(double value) {
    return fmax(value, 0.0) + log1p(exp(-fabs(value)));
  }
  GRAFT_HOST_DEVICE static double log_mean_exp(double first, double second) {
    return second + softplus(first - second) - log(2.0);
  }

  GRAFT_HOST_DEVICE float label() const { return op_.labels[label_]; }
  GRAFT_HOST_DEVICE const float* of(int view) const { return first_ + int64_t{view} * op_.width; }
  GRAFT_HOST_DEVICE double gap(int i) const { return static_cast<double>(of(0)[i]) - of(1)[i]; }

  GRAFT_HOST_DEVICE double log_sum_exp(const float* logits) const {
    float largest = logits[0];
    for (int i = 1; i < values_; ++i) largest = fmaxf(largest, logits[i]);
    double total = 0;
    for (int i = 0; i < values_; ++i) total += exp(static_cast<double>(logits[i]) - largest);
    return largest + log(total);
  }

  GRAFT_HOST_DEVICE double loss_of(const float* outputs) const {
    if (op_.kind == LossKind::multiclass) return log_sum_exp(outputs) - outputs[static_cast<int>(label())];
    const double value = *outputs, error = value - label();
    if (op_.kind == LossKind::binary) return fmax(value, 0.0) - value * label() + log1p(exp(-fabs(value)));
    return op_.kind == LossKind::mae ? fabs(error) : error * error;
  }

  // Of a class, `value` is the logarithm of its probability.
  GRAFT_HOST_DEVICE double slope_of(double value, int index) const {
    if (op_.kind == LossKind::multiclass) return exp(value) - (index == static_cast<int>(label()));
    if (op_.kind == LossKind::binary) return 1 / (1 + exp(-value)) - label();
    const double error = value - label();
    return op_.kind == LossKind::mae ? (error > 0) - (error < 0) : 2 * error;
  }

  const Loss& op_;
  int values_;
  int64_t label_, start_;
  const float* first_;
};

GRAFT_HOST_DEVICE inline double mean_loss(const Loss& op, Tally tally) {
  const double mean = tally.count > 0 ? tally.sum / tally.count : 0;
  return op.kind == LossKind::rmse ? sqrt(mean) : mean;
}

GRAFT_HOST_DEVICE inline double gradient_divisor(const Loss& op, Tally tally) {
  return tally.count * (op.kind == LossKind::rmse ? 2 * mean_loss(op, tally) : 1) /
         (op.scale ? op.scale->factor : 1);
}

}  // namespace graft
