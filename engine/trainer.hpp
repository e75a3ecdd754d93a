// Trains one model on one split, a step at a time, and keeps the weights that do best on validation.
#pragma once

#include <functional>

#include "data/split.hpp"
#include "engine/inference.hpp"
#include "engine/metrics.hpp"
#include "engine/schedule.hpp"
#include "engine/sharpness.hpp"

namespace graft {

struct TrainingJob {
  ModelConfig model;  // the dataset gives its schema and outputs
  StepOptions step;
  Schedule schedule;
  std::optional<Metric> metric;  // that chooses the epoch, if not the loss's main one
  bool balances_classes = false;
  int threads = 1;                    // that sample neighbourhoods
  const Checkpoint* start = nullptr;  // optional: the model to fine-tune
};

struct Epoch {
  int number = 0;  // from 1
  int64_t steps = 0;
  double learning_rate = 0;  // of its last step
  double loss = 0;
  Scores valid;
};

// A training between two epochs. Every draw follows from the seed and these counts.
struct TrainerState {
  RunnerState runner;
  int epochs = 0;
  int64_t steps = 0;
  uint32_t updates = 0;
  Epoch best;
  std::vector<float> best_weights;
};

struct StepTaken {
  int examples = 0;
  std::optional<Epoch> epoch;  // that it ended
};

class Trainer {
 public:
  // `encodings` must hold what the architecture needs. All the references must outlive the trainer.
  Trainer(Backend& backend, const Dataset& dataset, const NodeEncodings& encodings, const Split& split,
          const TrainingJob& job);

  int64_t parameters() const { return runner_.parameters().size(); }
  const Runner& runner() const { return runner_; }
  int64_t total_steps() const { return total_steps_; }
  // Those whose gradient overflowed in fp16.
  int64_t skipped_steps() const { return runner_.loss_scale().skipped_steps; }
  // Beyond one a step, for batches that were taken in parts.
  int64_t extra_updates() const { return updates_ - step_; }
  bool finished() const { return step_ == total_steps_; }
  int64_t steps() const { return step_; }
  int epochs_begun() const { return epoch_; }
  // Whether it has ended as many epochs since its best as its schedule allows.
  bool is_stale() const {
    return job_.schedule.patience > 0 && left_.empty() && best_ &&
           epoch_ - best_->number >= job_.schedule.patience;
  }

  // Before the first step. It is predicted from parts of a typical one.
  double expected_seconds();

  // The schedule's next, and validation after an epoch's last. A batch that is too large for the plan takes
  // several updates, which count as one step. Throws Diverged on a loss or an output that is not finite.
  StepTaken step();
  Epoch train_epoch(const std::function<void(int examples)>& on_step);
  // Outside the schedule, on training examples, of which a full batch takes no notice. Returns its loss.
  double step_on(std::span<const int> examples, double learning_rate);

  // With the latest weights or, if there has been one, the best epoch's. Training can go on afterwards.
  Scores score(std::span<const int> examples, bool best);
  Checkpoint checkpoint(bool best = true) const;

  // Goes on from a trainer of the same job and data, to the same bits.
  void restore(const TrainerState& state);

  // These need at least one epoch.
  TrainerState state() const {
    return {runner_.state(), epoch_, step_, updates_, best_epoch(), best_weights_};
  }
  const Epoch& best_epoch() const { return best_.value(); }
  // The job's metric, signed so that higher is better; where that is undefined, minus the cross-entropy.
  // Nothing if the validation part has no label.
  std::optional<double> merit(const Epoch& epoch) const { return merit_of(epoch.valid).first; }
  std::optional<double> merit() const { return merit(best_epoch()); }
  // Scores the best epoch's weights on the test part, which ends the training.
  // `on_scored` is called with the size of each piece.
  Scores test(const std::function<void(int examples)>& on_scored = nullptr);
  // Of the best epoch's weights, which also ends the training. A negative count follows the run's length.
  Sharpness sharpness(int draws);

 private:
  // The second breaks ties, which are common in ROC-AUC and accuracy.
  std::pair<std::optional<double>, std::optional<double>> merit_of(const Scores& scores) const;
  Scores score_part(std::span<const int> examples, const std::function<void(int)>& on_scored = nullptr);
  void update_on(std::span<const int> batch, double learning_rate);
  double take_finite_loss();
  void check_losses();
  Epoch end_epoch();
  void return_to_best();

  const Dataset& dataset_;
  const Split& split_;
  bool full_batch_;
  std::vector<int> trained_;  // the runner's examples that have a training label
  LabelSpace labels_;
  std::vector<float> encoded_labels_;
  TrainingJob job_;
  Runner runner_;
  int64_t total_steps_, step_ = 0, own_steps_ = 0;  // the last counts those of step_on()
  uint32_t updates_ = 0;
  int epoch_ = 0;
  // Of the epoch under way.
  std::vector<int> order_;
  std::span<const int> left_;
  int64_t first_step_ = 0;
  int unchecked_ = 0;  // steps whose losses are still on the device
  double loss_sum_ = 0;

  std::optional<Epoch> best_;
  std::vector<float> best_weights_;
};

}  // namespace graft
