// Losses and optimizer steps. kernels/backend.hpp has the rules that all operations follow.
#pragma once

#include <cmath>

#include "kernels/operands.hpp"

namespace graft {

enum class LossKind { binary, multiclass, mse, mae, rmse };  // rmse is the root of the mean

// Dynamic loss scaling, which keeps gradients within half precision's range. A step whose gradient is not
// finite is skipped and halves the factor; a long enough run of other steps doubles it.
struct LossScale {
  static constexpr float kLeast = 0x1p-12F, kMost = 0x1p24F;
  static constexpr uint32_t kStepsToGrow = 500;

  float factor = 0x1p12F;
  float last_factor = 0x1p12F;  // that the last step's gradient carries
  uint32_t steady_steps = 0;
  uint32_t skipped_steps = 0;

  GRAFT_HOST_DEVICE LossScale after_step(bool skipped) const {
    if (skipped) return {factor > kLeast ? factor / 2 : factor, factor, 0, skipped_steps + 1};
    if (steady_steps + 1 < kStepsToGrow) return {factor, factor, steady_steps + 1, skipped_steps};
    return {factor < kMost ? factor * 2 : factor, factor, 0, skipped_steps};
  }
};

// The mean over the labels that are present, summed in float64; 0 where none is.
struct Loss {
  Rows rows;
  int replicas = 1;
  int width = 0;
  LossKind kind = LossKind::binary;
  Input output;                          // [rows, views, width]: logits or values
  const float* labels = nullptr;         // [rows, width], or a class per row for multiclass; NaN is missing
  double* losses = nullptr;              // [replicas]
  double* total = nullptr;               // optional: every replica's loss is added to it, in order
  float* gradient = nullptr;             // optional, with one replica: of `output`
  const LossScale* scale = nullptr;      // optional: its factor multiplies `gradient`
  const float* class_weights = nullptr;  // optional, for multiclass: [width]; the mean is weighted
  int views = 1;  // with 2, a label's loss is both of theirs and a tenth of their mean squared difference

  GRAFT_HOST_DEVICE int labels_per_row() const { return kind == LossKind::multiclass ? 1 : width; }
  GRAFT_HOST_DEVICE double weight_of(float label) const {
    return class_weights ? class_weights[static_cast<int>(label)] : 1.0;
  }
};

// A score that has no gradient. Its shortfall is 1 less its mean over the targets for which it is defined: 0
// if there is none, and NaN if a labelled output is not finite. ROC-AUC is of binary labels, and counts a tie
// as half. Accuracy takes a logit above 0 for a 1, and the first of the largest for the class.
enum class Goal { roc_auc, accuracy };

// With a and b for `first` and `second`, and w for `weight`:
enum class Formula {
  ascent,     // a + w * state->radius_share * b / |b|
  rejection,  // a - b (a . b) / |b|^2
  lean,       // a + w |a| b / |b|
  average,    // w a + (1 - w) b / |b|
  unscaled,   // b / scale->factor
};

// Two flat vectors, combined by their lengths. A `second` that is 0 or not finite adds nothing.
struct Combination {
  struct Products {
    double first = 0, second = 0, cross = 0;
  };
  struct Factors {
    double first = 1, second = 0;  // a term whose factor is 0 is left out
  };

  int64_t size = 0;
  Formula formula = Formula::ascent;
  float weight = 0;
  const float* first = nullptr;
  const float* second = nullptr;
  float* output = nullptr;  // optional; may be either input
  const StepState* state = nullptr;
  const LossScale* scale = nullptr;  // optional
  double* second_squares = nullptr;  // optional: |b / scale->factor|^2

  GRAFT_HOST_DEVICE double carried() const { return scale ? scale->factor : 1; }
  GRAFT_HOST_DEVICE Factors factors(const Products& products) const {
    const double own = formula == Formula::unscaled ? 0 : formula == Formula::average ? weight : 1;
    if (products.second == 0 || !std::isfinite(products.second)) return {own, 0};
    const double length = sqrt(products.second);
    if (formula == Formula::ascent) return {own, weight * state->radius_share / length};
    if (formula == Formula::rejection) return {own, -products.cross / products.second};
    if (formula == Formula::lean) return {own, weight * sqrt(products.first) / length};
    return {own, formula == Formula::average ? (1 - weight) / length : 1 / carried()};
  }
};

// PyTorch's AdamW, as its update number state->step + 1, on the gradient times
// min(1, max_norm / (|gradient| + 1e-6)). At learning rate 0 the weights keep their bits.
// With `scale`, the gradient is first divided by its factor, skipped steps change nothing else and are not
// numbered, and the scale moves on.
struct AdamW {
  int64_t size = 0;
  const StepState* state = nullptr;
  float beta1 = 0.9F;
  float beta2 = 0.999F;
  float epsilon = 1e-8F;
  float weight_decay = 1e-5F;
  float max_norm = 5;
  const float* gradient = nullptr;
  float* weights = nullptr;
  float* first_moment = nullptr;
  float* second_moment = nullptr;
  LossScale* scale = nullptr;
  const float* mask = nullptr;  // optional: 0 for a weight that does not decay, and otherwise 1
};

// PyTorch's SGD, with the clipping, decoupled decay, scale and mask that AdamW has.
struct Sgd {
  int64_t size = 0;
  const StepState* state = nullptr;
  float momentum = 0;
  float weight_decay = 1e-5F;
  float max_norm = 5;
  const float* gradient = nullptr;
  float* weights = nullptr;
  float* velocity = nullptr;  // not needed without momentum
  LossScale* scale = nullptr;
  const float* mask = nullptr;
};

}  // namespace graft
