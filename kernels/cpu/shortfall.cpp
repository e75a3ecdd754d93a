// ROC-AUC and accuracy on a batch, as losses. ROC-AUC sorts a target's negatives, and looks up its positives.
#include <cmath>

#include "kernels/cpu/operations.hpp"

namespace graft::cpu {
namespace {

struct Tally {
  double right = 0, all = 0;
};

Tally ordered_pairs(const Loss& op, const float* output, int target, float* negatives) {
  const int64_t size = int64_t{*op.rows.count} * op.width;
  float* end = negatives;
  for (int64_t i = target; i < size; i += op.width) {
    if (op.labels[i] == 0) *end++ = output[i];
  }
  std::sort(negatives, end);
  Tally tally;
  for (int64_t i = target; i < size; i += op.width) {
    if (op.labels[i] != 1) continue;
    const auto [first_tie, past_ties] = std::equal_range(negatives, end, output[i]);
    tally.right += static_cast<double>((first_tie - negatives) + (past_ties - negatives)) / 2;
    tally.all += static_cast<double>(end - negatives);
  }
  return tally;
}

Tally right_answers(const Loss& op, const float* output, int target) {
  const bool multiclass = op.kind == LossKind::multiclass;
  Tally tally;
  for (int64_t row = 0; row < *op.rows.count; ++row, output += op.width) {
    const float label = op.labels[multiclass ? row : row * op.width + target];
    if (std::isnan(label)) continue;
    const int64_t answer =
        multiclass ? std::max_element(output, output + op.width) - output : output[target] > 0;
    tally.right += answer == static_cast<int>(label) ? op.weight_of(label) : 0;
    tally.all += op.weight_of(label);
  }
  return tally;
}

double shortfall_of(const Loss& op, Goal goal, const float* output, float* scratch) {
  const bool multiclass = op.kind == LossKind::multiclass;
  for (int64_t i = 0; i < int64_t{*op.rows.count} * op.width; ++i) {
    if (!std::isfinite(output[i]) && !std::isnan(op.labels[multiclass ? i / op.width : i])) return NAN;
  }
  double sum = 0;
  int defined = 0;
  for (int target = 0; target < (multiclass ? 1 : op.width); ++target) {
    const Tally tally = goal == Goal::roc_auc ? ordered_pairs(op, output, target, scratch)
                                              : right_answers(op, output, target);
    if (tally.all == 0) continue;
    sum += 1 - tally.right / tally.all;
    ++defined;
  }
  return defined > 0 ? sum / defined : 0;
}

}  // namespace

void CpuBackend::shortfall(const Loss& op, Goal goal) {
  team_.run(op.replicas, [&](Worker& worker) {
    float* scratch = worker.take(*op.rows.count);
    const Range share = worker.share(op.replicas);
    for (auto replica = static_cast<int>(share.begin); replica < share.end; ++replica)
      op.losses[replica] = shortfall_of(op, goal, op.output[replica], scratch);
  });
}

}  // namespace graft::cpu
