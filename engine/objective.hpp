// The loss on the current batch, which is all that an optimizer sees of a model. Within a step it is one
// fixed function of the weights. Every method that computes can be recorded.
#pragma once

#include "engine/model.hpp"
#include "engine/optimizers/options.hpp"
#include "engine/recordings.hpp"

namespace graft {

struct StepOptions {
  LossKind loss = LossKind::binary;
  DropoutRates dropout;
  OptimizerOptions optimizer;
  uint64_t seed = 0;
  bool redraw = true;  // signs of eigenvectors and singular pairs, and neighbourhoods, at every step
  Precision precision = Precision::fp32;  // of steps and of outputs alike
  std::vector<float> class_weights;       // optional, for multiclass
};

class Objective {
 public:
  // The references must outlive it.
  Objective(Backend& backend, const ModelConfig& config, const StepOptions& options, const Batch& batch,
            Model& model, MemoryPlan& memory);

  // Once the memory is committed.
  void reset();

  Backend& backend() const { return backend_; }
  Recordings& recordings() { return recordings_; }
  StepState* state() const { return state_.data(); }
  LossScale* scale() const { return scale_.data(); }  // that backpropagated gradients carry, or null
  double* total() const { return total_.data(); }     // of the losses that are reported

  // Builds the selected batch, before any pass of a step.
  void begin_step();
  // Overwrites `gradient`.
  void backpropagate(const float* weights, float* gradient, bool reports_loss);

  // Prepares for probes that change no weight before `stage`.
  void hold(const float* weights, int stage);
  // Gives the goal's shortfall, where there is a goal.
  void evaluate(Input weights, int replicas, int first_stage, double* losses);

  // These three come in this order. The first reports the loss, and all shares are of the loss as it is
  // there.
  void linearise(const float* weights, int first_stage, double* shares);
  void evaluate_jittered(const float* weights, int replicas, const Jittering& jitter, double* shares);
  void add_layerwise_gradients(const float* weights, const Jittering& jitter, float* gradient);

  // These two have no dropout.
  Input outputs(const float* weights);
  void plain_loss(const float* weights, double* loss);

 private:
  Pass step_pass(Input weights, int replicas = 1) const;
  Loss loss_of(Input outputs, int replicas, double* losses) const;
  Loss merged(Loss loss) const;  // as of one view
  Input plain_forward(const float* weights);
  void differentiate_loss(Input outputs, bool reports_loss) const;
  void share_by_graph(Input outputs, int replicas, double* shares) const;

  Backend& backend_;
  const ModelConfig& config_;
  const StepOptions& options_;
  const Batch& batch_;
  Model& model_;
  Recordings recordings_;
  Buffer<StepState> state_;
  Buffer<double> loss_, total_;
  Buffer<LossScale> scale_;
  Buffer<float> class_weights_;
};

}  // namespace graft
