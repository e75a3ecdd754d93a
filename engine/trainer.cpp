#include "engine/trainer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/random.hpp"
#include "engine/fine_tuning.hpp"
#include "engine/training_cost.hpp"

namespace graft {
namespace {

constexpr int kStepsPerLossCheck = 256;  // a check waits for the device
constexpr size_t kScoredAtOnce = 4096;

TrainingJob fitted_to(TrainingJob job, const Dataset& dataset, const Split& split) {
  if (!suits(job.model.readout, dataset.level))
    throw std::invalid_argument("the readout does not suit the data");
  if (job.balances_classes) job.step.class_weights = balancing_weights(dataset, split.train);
  job.model = fitted_model(job.model, dataset);
  return job;
}

// A full batch holds every node, so the loss must not be given the held-out labels.
std::vector<float> labels_for_loss(const LabelSpace& space, const Dataset& dataset, const Split& split,
                                   bool full_batch) {
  if (!full_batch) return space.encode(dataset.labels);
  std::vector<double> labels(dataset.labels.size(), NAN);
  for (const int node : split.train)
    std::ranges::copy(dataset.labels_of(node), &labels[node * dataset.targets.size()]);
  return space.encode(labels);
}

// A last layer that is kept needs the scales that it was trained under, unless the labels have other units.
LabelSpace labels_to_learn(const TrainingJob& job, const Dataset& dataset, const Split& split) {
  constexpr double kMostDeviations = 4;
  LabelSpace labels = label_space(dataset, split.train);
  if (!job.start || !predicts_the_same(*job.start, dataset)) return labels;
  for (size_t target = 0; target < labels.scaling.size(); ++target) {
    const TargetScaling kept = job.start->labels.scaling[target], own = labels.scaling[target];
    const bool same_units = std::abs(own.mean - kept.mean) <= kMostDeviations * kept.scale &&
                            own.scale <= kMostDeviations * kept.scale &&
                            kept.scale <= kMostDeviations * own.scale;
    if (same_units && kept.scale != 0) labels.scaling[target] = kept;
  }
  return labels;
}

}  // namespace

Trainer::Trainer(Backend& backend, const Dataset& dataset, const NodeEncodings& encodings, const Split& split,
                 const TrainingJob& job)
    : dataset_(dataset),
      split_(split),
      full_batch_(Inference::is_full_batch(job.model, dataset.level)),
      trained_(trained_examples(job.model, dataset, split)),
      labels_(labels_to_learn(job, dataset, split)),
      encoded_labels_(labels_for_loss(labels_, dataset, split, full_batch_)),
      job_(fitted_to(job, dataset, split)),
      runner_(backend, job_.model,
              {&dataset.graphs, &encodings, encoded_labels_, static_cast<int>(dataset.targets.size()),
               job.threads},
              {job.schedule.batch_size, true}, job_.step),
      total_steps_(job.schedule.total_steps(std::ssize(trained_))) {
  const ParameterLayout& layout = runner_.parameters();
  runner_.set_weights(
      job.start ? starting_weights(*job.start, layout, predicts_the_same(*job.start, dataset), job.step.seed)
                : layout.initial_weights(job.step.seed));
}

void Trainer::restore(const TrainerState& state) {
  runner_.restore(state.runner);
  epoch_ = state.epochs;
  step_ = state.steps;
  updates_ = state.updates;
  best_ = state.best;
  best_weights_ = state.best_weights;
}

double Trainer::expected_seconds() {
  const Schedule& schedule = job_.schedule;
  const auto [examples, step_seconds, forward_seconds] =
      runner_.rehearse(typical_batch(trained_, dataset_, schedule.batch_size),
                       {.probe_size = static_cast<float>(schedule.probe_size)});
  const auto trained = static_cast<double>(trained_.size()),
             scored = static_cast<double>(full_batch_ ? 1 : split_.valid.size());
  const double epochs = static_cast<double>(total_steps_) / std::ceil(trained / schedule.batch_size);
  return (epochs * trained * step_seconds + std::ceil(epochs) * scored * forward_seconds) / examples;
}

double Trainer::take_finite_loss() {
  const double loss = runner_.take_mean_loss();
  if (std::isfinite(loss)) return loss;
  throw Diverged(fmt::format("the loss is not finite by step {} (epoch {}); try a lower learning rate",
                             step_ + own_steps_, epoch_));
}

void Trainer::check_losses() {
  if (unchecked_ > 0) loss_sum_ += take_finite_loss() * std::exchange(unchecked_, 0);
}

void Trainer::update_on(std::span<const int> batch, double learning_rate) {
  const Schedule& schedule = job_.schedule;
  const int64_t taken = step_ + own_steps_, per_epoch = (std::ssize(trained_) - 1) / schedule.batch_size + 1;
  const auto epochs = static_cast<int>(taken / per_epoch);
  const auto probe_size = static_cast<float>(schedule.probe_size_at(epochs, job_.step.optimizer));
  const auto radius_share = static_cast<float>(schedule.radius_share_at(epochs));
  const double progress = std::min(1.0, static_cast<double>(taken) / static_cast<double>(total_steps_));
  for (bool opens_epoch = taken % per_epoch == 0; !batch.empty(); opens_epoch = false) {
    const StepState state{updates_++, static_cast<float>(learning_rate), probe_size, radius_share};
    batch = batch.subspan(runner_.step(batch, state, {opens_epoch, progress}));
  }
}

StepTaken Trainer::step() {
  if (left_.empty()) {
    order_ = trained_;
    Random(job_.step.seed, Purpose::batch_order, ++epoch_).shuffle(order_);
    left_ = order_;
    first_step_ = step_;
  }
  const auto batch = left_.first(std::min<size_t>(left_.size(), job_.schedule.batch_size));
  left_ = left_.subspan(batch.size());
  update_on(batch, job_.schedule.rate_at(step_, total_steps_));
  ++step_;
  if (++unchecked_ == kStepsPerLossCheck) check_losses();
  StepTaken taken{static_cast<int>(full_batch_ ? split_.train.size() : batch.size())};
  if (left_.empty() || finished()) taken.epoch = end_epoch();
  return taken;
}

Epoch Trainer::end_epoch() {
  check_losses();
  Epoch epoch{epoch_, step_, job_.schedule.rate_at(step_ - 1, total_steps_),
              std::exchange(loss_sum_, 0) / static_cast<double>(step_ - first_step_),
              score_part(split_.valid)};
  if (!best_ || merit_of(epoch.valid) >= merit_of(best_->valid)) {
    best_ = epoch;
    best_weights_ = runner_.weights();
  }
  return epoch;
}

Epoch Trainer::train_epoch(const std::function<void(int examples)>& on_step) {
  for (;;) {
    StepTaken taken = step();
    on_step(taken.examples);
    if (taken.epoch) return std::move(*taken.epoch);
  }
}

double Trainer::step_on(std::span<const int> examples, double learning_rate) {
  check_losses();
  update_on(full_batch_ ? trained_ : examples, learning_rate);
  ++own_steps_;
  return take_finite_loss();
}

Scores Trainer::score(std::span<const int> examples, bool best) {
  if (!best || !best_) return score_part(examples);
  const std::vector<float> latest = runner_.weights();
  runner_.set_weights(best_weights_);
  Scores scores = score_part(examples);
  runner_.set_weights(latest);
  return scores;
}

Checkpoint Trainer::checkpoint(bool best) const {
  return {job_.model,
          labels_,
          dataset_.smiles_column,
          best && best_ ? best_weights_ : runner_.weights(),
          dataset_.level,
          dataset_.features};
}

std::pair<std::optional<double>, std::optional<double>> Trainer::merit_of(const Scores& scores) const {
  const Metric metric = job_.metric.value_or(main_metric(job_.step.loss));
  const std::optional<double> value = scores.metrics.at(metric).value;
  const auto fit = scores.cross_entropy ? std::optional(-*scores.cross_entropy) : std::nullopt;
  if (!value) return {fit, fit};
  return {higher_is_better(metric) ? *value : -*value, fit};
}

Scores Trainer::score_part(std::span<const int> examples, const std::function<void(int)>& on_scored) {
  Inference inference(runner_, job_.model, dataset_.level);
  Scorer scorer(labels_);
  while (!examples.empty()) {
    const auto some = examples.first(std::min(examples.size(), kScoredAtOnce));
    examples = examples.subspan(some.size());
    const std::vector<float> outputs = inference.run(some).outputs;
    if (!std::ranges::all_of(outputs, [](float output) { return std::isfinite(output); })) {
      throw Diverged(
          fmt::format("the model's outputs, and so its loss, are not finite after step {} (epoch {}); try a "
                      "lower learning rate",
                      step_, epoch_));
    }
    std::vector<double> labels;
    for (const int example : some) std::ranges::copy(dataset_.labels_of(example), std::back_inserter(labels));
    scorer.add(labels, labels_.decode(outputs));
    if (on_scored) on_scored(static_cast<int>(some.size()));
  }
  return scorer.scores();
}

void Trainer::return_to_best() {
  step_ = total_steps_;
  runner_.set_weights(best_weights_);
}

Scores Trainer::test(const std::function<void(int examples)>& on_scored) {
  return_to_best();
  return score_part(split_.test, on_scored);
}

Sharpness Trainer::sharpness(int draws) {
  constexpr int64_t kStepsPerDraw = 16, kMostDraws = 256;
  return_to_best();
  draws =
      std::max(2, draws < 0 ? static_cast<int>(std::min(total_steps_ / kStepsPerDraw, kMostDraws)) : draws);
  return measure_sharpness(runner_, trained_, job_.schedule.batch_size, draws, job_.step.optimizer.ranks);
}

}  // namespace graft
