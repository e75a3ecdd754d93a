// A model placed on a backend, with its weights, its batches and, for training, its optimizer. All
// memory is planned on construction. A backend serves only the runner that was last made on it.
#pragma once

#include <map>
#include <optional>

#include "engine/model.hpp"
#include "engine/optimizer.hpp"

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

class Runner : private Objective {
 public:
  // Without `training` it can only give outputs. Throws DoesNotFit.
  Runner(Backend& backend, const ModelConfig& config, const Examples& examples, BatchSize batch_size,
         const std::optional<StepOptions>& training = std::nullopt);

  const ParameterLayout& parameters() const { return model_.parameters(); }
  void set_weights(std::span<const float> weights);
  std::vector<float> weights() const { return download(weights_.data(), parameters().size()); }

  size_t planned_bytes() const { return memory_.committed_bytes(); }
  double sampling_seconds() const { return batch_.sampling_seconds(); }

  // One optimizer step on as many of the first examples as a batch takes, whose count it returns. It does not
  // wait for the device, and allocates there only to record the first step of each node capacity.
  int step(std::span<const int> examples, const StepState& state);
  // The mean of the losses that steps have evaluated since the last call.
  double take_mean_loss();
  // What the last step followed.
  std::vector<float> gradient() const;
  // A factor of 1, unless gradients are backpropagated in fp16.
  LossScale loss_scale() const;

  // One batch without dropout, recorded and replayed as a step is. Returns its count, as step() does.
  int forward(std::span<const int> examples);
  // [label rows, outputs] for any number of examples, without dropout.
  std::vector<float> outputs(std::span<const int> examples);

 private:
  using Recordings = std::map<int, std::function<void()>>;  // by node capacity

  void backpropagate(const float* weights, float* gradient) override;
  void evaluate(Input weights, int replicas, double* losses) override;
  void forward_to_loss(const Pass& pass, double* losses);
  void replay(Recordings& recordings, void (Runner::*work)());
  void take_step();
  void take_outputs();
  Pass training_pass(Input weights, int replicas, float* gradients) const;
  std::vector<float> download(const float* values, int64_t count) const;

  Backend& backend_;
  ModelConfig config_;
  const GraphSet& graphs_;
  StepOptions options_;
  MemoryPlan memory_;
  Batch batch_;
  Model model_;
  std::optional<Optimizer> optimizer_;
  Buffer<float> weights_, class_weights_;
  Buffer<StepState> state_;
  Buffer<LossScale> scale_;
  Buffer<double> loss_, loss_total_;
  int64_t steps_in_total_ = 0;
  Recordings recorded_steps_, recorded_forwards_;
  Input outputs_;
};

}  // namespace graft
