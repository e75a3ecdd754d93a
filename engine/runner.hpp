// A model placed on a backend, with its weights, its batches and, for training, its optimizer. All
// memory is planned on construction. A backend serves only the runner that was last made on it.
#pragma once

#include <array>
#include <optional>

#include "engine/optimizers/optimizer.hpp"

namespace graft {

struct RunnerState {
  std::vector<float> weights;
  OptimizerState optimizer;
  LossScale loss_scale;
};

class Runner {
 public:
  // Without `training` it can only give outputs, at `precision`, and merges views as `outputs` implies.
  // Throws DoesNotFit.
  Runner(Backend& backend, const ModelConfig& config, const Examples& examples, BatchSize batch_size,
         const std::optional<StepOptions>& training = std::nullopt, Precision precision = Precision::fp32,
         LossKind outputs = LossKind::mse);

  const ParameterLayout& parameters() const { return model_.parameters(); }
  void set_weights(std::span<const float> weights);
  std::vector<float> weights() const { return download(weights_.data(), parameters().size()); }

  size_t planned_bytes() const { return memory_.committed_bytes(); }
  double sampling_seconds() const { return batch_.sampling_seconds(); }

  // One optimizer step on as many of the first examples as a batch takes, whose count it returns. It
  // allocates on the device only to record the first such step of each node capacity.
  int step(std::span<const int> examples, const StepState& state, const StepPlace& place = {});
  const Optimizer& optimizer() const { return optimizer_.value(); }
  // The mean of the losses that steps have reported since the last call.
  double take_mean_loss();
  // What the last step followed.
  std::vector<float> gradient() const;
  // A factor of 1, unless gradients are backpropagated in fp16.
  LossScale loss_scale() const;
  // With these, another runner of the same model and options takes the very steps that this one would, from
  // the start of an epoch.
  RunnerState state() const { return {weights(), optimizer().state(backend_), loss_scale()}; }
  void restore(const RunnerState& state);

  // One batch without dropout, recorded and replayed as a step is. Returns its count, as step() does.
  int forward(std::span<const int> examples);
  // [label rows, outputs] for any number of examples, without dropout. Appends their rows of
  // embeddings to the vector, if there is one.
  std::vector<float> outputs(std::span<const int> examples, std::vector<float>* embeddings = nullptr);

  // These two leave the weights and the optimizer's moments as they are, but spoil gradient().
  struct Rehearsal {
    int examples = 0;  // that the batch took
    double step_seconds = 0, forward_seconds = 0;
  };
  // Predicts them from parts of a step. It comes before the first.
  Rehearsal rehearse(std::span<const int> examples, const StepState& state);
  // On one batch without dropout: the loss, and then the losses with normal noise added to every weight and
  // taken from it. `draw` numbers the noise, which is the same in every run.
  std::array<double, 3> losses_around(std::span<const int> examples, float deviation, uint32_t draw);

 private:
  int select_for_step(std::span<const int> examples, const StepState& state);
  std::vector<float> download(const float* values, int64_t count) const;
  void append_embeddings(size_t rows, std::vector<float>& embeddings) const;

  Backend& backend_;
  ModelConfig config_;
  const GraphSet& graphs_;
  StepOptions options_;
  MemoryPlan memory_;
  Batch batch_;
  Model model_;
  Objective objective_;
  std::optional<Optimizer> optimizer_;
  Buffer<float> weights_;
  Buffer<double> nearby_losses_;
  int64_t steps_in_total_ = 0;
  Input outputs_;
};

}  // namespace graft
