// Losses, in float64 throughout: there are few outputs, and probes subtract one loss from another.
#include <cmath>

#include "kernels/cpu/operations.hpp"

namespace graft::cpu {
namespace {

struct Term {
  double loss, slope;
};

Term label_term(LossKind kind, double output, double label) {
  const double error = output - label;
  switch (kind) {
    case LossKind::mse:
      return {error * error, 2 * error};
    case LossKind::mae:
      return {std::abs(error), error == 0 ? 0 : std::copysign(1.0, error)};
    default:
      return {std::max(output, 0.0) - output * label + std::log1p(std::exp(-std::abs(output))),
              1 / (1 + std::exp(-output)) - label};
  }
}

double class_term(const float* logits, int classes, int label, double weight, float* gradient) {
  const double largest = *std::max_element(logits, logits + classes);
  double sum = 0;
  for (int c = 0; c < classes; ++c) sum += std::exp(logits[c] - largest);
  for (int c = 0; gradient != nullptr && c < classes; ++c) {
    gradient[c] = static_cast<float>(weight * (std::exp(logits[c] - largest) / sum - (c == label ? 1 : 0)));
  }
  return std::log(sum) + largest - logits[label];
}

double mean_loss(const Loss& op, const float* output) {
  const bool multiclass = op.kind == LossKind::multiclass;
  const int64_t rows = *op.rows.count, labels = multiclass ? rows : rows * op.width;
  double present = 0;
  for (int64_t i = 0; i < labels; ++i) present += std::isnan(op.labels[i]) ? 0 : op.weight_of(op.labels[i]);
  const double weight = present > 0 ? 1 / present : 0;
  const double gradient_weight = op.scale ? weight * op.scale->factor : weight;
  if (op.gradient != nullptr) std::fill_n(op.gradient, rows * op.width, 0.0F);
  double sum = 0;
  for (int64_t i = 0; i < labels; ++i) {
    if (std::isnan(op.labels[i])) continue;
    if (multiclass) {
      const double own = op.weight_of(op.labels[i]);
      sum += own * class_term(output + i * op.width, op.width, static_cast<int>(op.labels[i]),
                              own * gradient_weight,
                              op.gradient != nullptr ? op.gradient + i * op.width : nullptr);
    } else {
      const Term term = label_term(op.kind, output[i], op.labels[i]);
      sum += term.loss;
      if (op.gradient != nullptr) op.gradient[i] = static_cast<float>(gradient_weight * term.slope);
    }
  }
  return sum * weight;
}

}  // namespace

void CpuBackend::loss(const Loss& op) {
  team_.run(op.replicas, [&](Worker& worker) {
    const Range share = worker.share(op.replicas);
    for (auto replica = static_cast<int>(share.begin); replica < share.end; ++replica) {
      op.losses[replica] = mean_loss(op, op.output[replica]);
    }
  });
  for (int replica = 0; op.total != nullptr && replica < op.replicas; ++replica)
    *op.total += op.losses[replica];
}

}  // namespace graft::cpu
