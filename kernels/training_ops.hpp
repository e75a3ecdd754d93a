// Losses, probes and optimizer steps. kernels/backend.hpp has the rules that all operations follow.
#pragma once

#include "kernels/operands.hpp"

namespace graft {

enum class LossKind { binary, multiclass, mse, mae };

// The mean over the labels that are present, summed in float64; 0 where none is.
struct Loss {
  Rows rows;
  int replicas = 1;
  int width = 0;
  LossKind kind = LossKind::binary;
  Input output;                   // [rows, width]: logits or values
  const float* labels = nullptr;  // [rows, width], or a class per row for multiclass; NaN is missing
  double* losses = nullptr;       // [replicas]
  double* total = nullptr;        // optional: every replica's loss is added to it, in order
  float* gradient = nullptr;      // optional, with one replica: of `output`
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
};

}  // namespace graft
