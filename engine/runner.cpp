#include "engine/runner.hpp"

#include <utility>

namespace graft {

Runner::Runner(Backend& backend, const ModelConfig& config, const Examples& examples, BatchSize batch_size,
               const std::optional<StepOptions>& training)
    : backend_(backend),
      config_(config),
      graphs_(*examples.graphs),
      options_(training.value_or(StepOptions{})),
      batch_(config, examples, batch_size, memory_),
      model_(
          config, options_.dropout,
          {batch_.limits(), options_.optimizer.replicas(), training && options_.optimizer.backpropagates()},
          memory_),
      weights_(memory_.add<float>(parameters().size())),
      state_(memory_.add<StepState>(1)),
      loss_(memory_.add<double>(1)),
      loss_total_(memory_.add<double>(1)) {
  if (training) optimizer_.emplace(options_.optimizer, parameters().size(), options_.seed, memory_);
  const bool scales = options_.precision == Precision::fp16 && options_.optimizer.backpropagates();
  if (scales) scale_ = memory_.add<LossScale>(1);
  const std::span<const float> class_weights = options_.class_weights;
  if (!class_weights.empty()) class_weights_ = memory_.add<float>(std::ssize(class_weights));
  Workload workload = model_.workload();
  workload.precision = options_.precision;
  workload.upload_bytes = batch_.upload_bytes() + sizeof(StepState);
  memory_.commit(backend, workload);
  batch_.upload_dataset(backend);
  backend.zero(loss_total_.data(), sizeof(double));
  if (const LossScale first; scales) backend.upload(scale_.data(), &first, sizeof first);
  if (!class_weights.empty())
    backend.upload(class_weights_.data(), class_weights.data(), class_weights.size_bytes());
  if (optimizer_) optimizer_->reset(backend);
}

void Runner::set_weights(std::span<const float> weights) {
  if (std::ssize(weights) != parameters().size())
    throw std::invalid_argument("the weights are for another model");
  backend_.upload(weights_.data(), weights.data(), weights.size_bytes());
}

std::vector<float> Runner::download(const float* values, int64_t count) const {
  std::vector<float> host(count);
  backend_.download(host.data(), values, count * sizeof(float));
  return host;
}

Pass Runner::training_pass(Input weights, int replicas, float* gradients) const {
  return {backend_,  batch_.view(), weights,       replicas,
          gradients, state_.data(), options_.seed, options_.precision};
}

void Runner::forward_to_loss(const Pass& pass, double* losses) {
  backend_.loss({.rows = pass.batch.label_rows,
                 .replicas = pass.replicas,
                 .width = config_.outputs,
                 .kind = options_.loss,
                 .output = model_.forward(pass),
                 .labels = pass.batch.labels,
                 .losses = losses,
                 .total = loss_total_.data(),
                 .gradient = pass.gradients != nullptr ? model_.output_gradient() : nullptr,
                 .scale = scale_.data(),
                 .class_weights = class_weights_.data()});
}

void Runner::backpropagate(const float* weights, float* gradient) {
  const Pass pass = training_pass({weights}, 1, gradient);
  forward_to_loss(pass, loss_.data());
  backend_.zero(gradient, parameters().size() * sizeof(float));
  backend_.defer_sums([&] { model_.backward(pass); });
}

void Runner::evaluate(Input weights, int replicas, double* losses) {
  forward_to_loss(training_pass(weights, replicas, nullptr), losses);
}

void Runner::replay(Recordings& recordings, void (Runner::*work)()) {
  std::function<void()>& recording = recordings[batch_.view().graphs.nodes.capacity];
  if (!recording) {
    recording = backend_.record([this, work] {
      batch_.assemble(backend_);
      (this->*work)();
    });
  }
  recording();
}

void Runner::take_step() {
  optimizer_.value().step(backend_, *this, state_.data(), weights_.data(), scale_.data());
}

int Runner::step(std::span<const int> examples, const StepState& state) {
  const int count =
      batch_.select(backend_, examples,
                    options_.redraw ? std::optional(Batch::Draw{options_.seed, state.step}) : std::nullopt);
  backend_.upload(state_.data(), &state, sizeof state);
  replay(recorded_steps_, &Runner::take_step);
  ++steps_in_total_;
  return count;
}

LossScale Runner::loss_scale() const {
  LossScale scale{1, 1};
  if (scale_.data() != nullptr) backend_.download(&scale, scale_.data(), sizeof scale);
  return scale;
}

std::vector<float> Runner::gradient() const {
  std::vector<float> gradient = download(optimizer_.value().gradient(), parameters().size());
  const float factor = loss_scale().last_factor;
  for (float& value : gradient) value /= factor;
  return gradient;
}

void Runner::take_outputs() {
  outputs_ = model_.forward(
      {backend_, batch_.view(), {weights_.data()}, 1, nullptr, nullptr, 0, options_.precision});
}

int Runner::forward(std::span<const int> examples) {
  const int count = batch_.select(backend_, examples, std::nullopt);
  replay(recorded_forwards_, &Runner::take_outputs);
  return count;
}

double Runner::take_mean_loss() {
  double total = 0;
  backend_.download(&total, loss_total_.data(), sizeof total);
  backend_.zero(loss_total_.data(), sizeof total);
  return total /
         static_cast<double>(std::exchange(steps_in_total_, 0) * options_.optimizer.losses_per_step());
}

std::vector<float> Runner::outputs(std::span<const int> examples) {
  std::vector<float> outputs;
  while (!examples.empty()) {
    const auto some = examples.first(forward(examples));
    examples = examples.subspan(some.size());
    size_t rows = 0;
    for (const int example : some) rows += config_.readout == Readout::node ? graphs_[example].nodes : 1;
    const size_t count = rows * config_.outputs;
    outputs.resize(outputs.size() + count);
    backend_.download(&outputs[outputs.size() - count], outputs_.data, count * sizeof(float));
  }
  return outputs;
}

}  // namespace graft
