// Losses, probes and optimizer steps. kernels/backend.hpp has the rules that all operations follow.
#pragma once

#include "kernels/operands.hpp"

namespace graft {

enum class LossKind { binary, multiclass, mse, mae };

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
  Input output;                          // [rows, width]: logits or values
  const float* labels = nullptr;         // [rows, width], or a class per row for multiclass; NaN is missing
  double* losses = nullptr;              // [replicas]
  double* total = nullptr;               // optional: every replica's loss is added to it, in order
  float* gradient = nullptr;             // optional, with one replica: of `output`
  const LossScale* scale = nullptr;      // optional: its factor multiplies `gradient`
  const float* class_weights = nullptr;  // optional, for multiclass: [width]; the mean is weighted

  GRAFT_HOST_DEVICE double weight_of(float label) const {
    return class_weights ? class_weights[static_cast<int>(label)] : 1.0;
  }
};

// Probe 2k is center + mu * u_k and probe 2k + 1 is center - mu * u_k, where mu is the step's probe
// size and u_k is direction k of `random`. Writes probes first_probe, first_probe + 1, ...
struct Perturbation {
  int64_t size = 0;
  int replicas = 2;     // even
  int first_probe = 0;  // even
  RandomSite random;
  const float* center = nullptr;
  Output probes;
};

// gradient = the mean over k of (losses[2k] - losses[2k + 1]) / (2 mu) * u_k, with u_k and mu as above.
struct GradientEstimate {
  int64_t size = 0;
  int directions = 0;
  RandomSite random;
  const double* losses = nullptr;
  float* gradient = nullptr;  // overwritten
};

// output = weights + radius * gradient / |gradient|, or `weights` where the gradient is 0.
struct Ascent {
  int64_t size = 0;
  float radius = 0;
  const float* weights = nullptr;
  const float* gradient = nullptr;
  float* output = nullptr;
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
};

}  // namespace graft
