#include "engine/trainer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/input_error.hpp"
#include "data/random.hpp"

namespace graft {
namespace {

constexpr int kStepsPerLossCheck = 256;  // a check waits for the device
constexpr size_t kScoredAtOnce = 4096;
constexpr int64_t kMaxSteps = std::numeric_limits<uint32_t>::max();

TrainingJob fitted_to(TrainingJob job, const Dataset& dataset, const Split& split, const LabelSpace& labels) {
  if (!suits(job.model.readout, dataset.level))
    throw std::invalid_argument("the readout does not suit the data");
  if (job.balances_classes) job.step.class_weights = balancing_weights(dataset, split.train);
  job.model.schema = dataset.graphs.schema();
  job.model.outputs = labels.outputs();
  return job;
}

std::vector<int> labelled_among(std::vector<int> examples, const Dataset& dataset) {
  std::erase_if(examples, [&](int example) { return !dataset.is_labelled(example); });
  return examples;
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

int64_t count_steps(const Schedule& schedule, int64_t graphs) {
  const int64_t per_epoch = (graphs + schedule.batch_size - 1) / schedule.batch_size;
  const int64_t steps = schedule.steps > 0 ? schedule.steps : schedule.epochs * per_epoch;
  if (steps > kMaxSteps)
    throw InputError(fmt::format("a run can have {} steps at most, not {}", kMaxSteps, steps));
  return steps;
}

}  // namespace

double Schedule::rate_at(int64_t step, int64_t total_steps) const {
  const double rise = warmup * static_cast<double>(total_steps),
               fall = static_cast<double>(total_steps) - rise;
  // A phase of no steps divides to infinity, and so drops out.
  return learning_rate * std::min({1.0, static_cast<double>(step + 1) / rise,
                                   static_cast<double>(total_steps - step) / fall});
}

Trainer::Trainer(Backend& backend, const Dataset& dataset, const NodeEncodings& encodings, const Split& split,
                 const TrainingJob& job)
    : dataset_(dataset),
      split_(split),
      full_batch_(Inference::is_full_batch(job.model, dataset.level)),
      trained_(full_batch_ ? std::vector{0} : labelled_among(split.train, dataset)),
      labels_(label_space(dataset, split.train)),
      encoded_labels_(labels_for_loss(labels_, dataset, split, full_batch_)),
      job_(fitted_to(job, dataset, split, labels_)),
      runner_(backend, job_.model,
              {&dataset.graphs, &encodings, encoded_labels_, static_cast<int>(dataset.targets.size()),
               job.threads},
              {job.schedule.batch_size, true}, job_.step),
      total_steps_(count_steps(job.schedule, std::ssize(trained_))) {
  runner_.set_weights(runner_.parameters().initial_weights(job.step.seed));
}

double Trainer::take_finite_loss() {
  const double loss = runner_.take_mean_loss();
  if (std::isfinite(loss)) return loss;
  throw Diverged(
      fmt::format("the loss is not finite by step {} (epoch {}); try a lower learning rate", step_, epoch_));
}

Epoch Trainer::train_epoch(const std::function<void(int examples)>& on_step) {
  const Schedule& schedule = job_.schedule;
  std::vector<int> order = trained_;
  Random(job_.step.seed, Purpose::batch_order, ++epoch_).shuffle(order);
  Epoch epoch{.number = epoch_};
  const int64_t first_step = step_;
  int unchecked = 0;
  for (std::span<const int> left = order; !left.empty() && !finished();) {
    const auto batch = left.first(std::min<size_t>(left.size(), schedule.batch_size));
    left = left.subspan(batch.size());
    epoch.learning_rate = schedule.rate_at(step_, total_steps_);
    for (std::span<const int> rest = batch; !rest.empty();) {
      rest = rest.subspan(runner_.step(rest, {updates_++, static_cast<float>(epoch.learning_rate),
                                              static_cast<float>(schedule.probe_size)}));
    }
    ++step_;
    on_step(static_cast<int>(full_batch_ ? split_.train.size() : batch.size()));
    if (++unchecked == kStepsPerLossCheck || left.empty() || finished()) {
      epoch.loss += take_finite_loss() * std::exchange(unchecked, 0);
    }
  }
  epoch.loss /= static_cast<double>(step_ - first_step);
  epoch.steps = step_;
  epoch.valid = score_part(split_.valid);
  if (!best_ || merit_of(epoch.valid) >= merit_of(best_->valid)) {
    best_ = epoch;
    best_weights_ = runner_.weights();
  }
  return epoch;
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
    const std::vector<float> outputs = inference.outputs(some);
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

Scores Trainer::test(const std::function<void(int examples)>& on_scored) {
  step_ = total_steps_;
  runner_.set_weights(best_weights_);
  return score_part(split_.test, on_scored);
}

}  // namespace graft
