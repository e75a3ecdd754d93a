#include "engine/runner.hpp"

#include <utility>

namespace graft {
namespace {

PassLimits passes_for(const BatchLimits& batch, const std::optional<StepOptions>& training) {
  if (!training) return {batch};
  const OptimizerOptions& optimizer = training->optimizer;
  const bool probes = !optimizer.backpropagates(), jitters = optimizer.method == Method::jitter;
  const bool leaves_out =
      jitters || optimizer.uses(Estimator::cge) || !optimizer.active.empty() || !optimizer.frozen.empty();
  return {batch,  optimizer.replicas(), !probes, jitters, jitters && optimizer.whitens,
          probes, probes && leaves_out};
}

}  // namespace

Runner::Runner(Backend& backend, const ModelConfig& config, const Examples& examples, BatchSize batch_size,
               const std::optional<StepOptions>& training, Precision precision, LossKind outputs)
    : backend_(backend),
      config_(config),
      graphs_(*examples.graphs),
      options_(training.value_or(StepOptions{.loss = outputs, .precision = precision})),
      batch_(config, examples, batch_size, memory_),
      model_(config, options_.dropout, passes_for(batch_.limits(), training), memory_),
      objective_(backend, config_, options_, batch_, model_, memory_),
      weights_(memory_.add<float>(parameters().size())),
      nearby_losses_(memory_.add<double>(3)) {
  if (training)
    optimizer_.emplace(options_.optimizer, parameters(), batch_.limits().graphs, options_.seed, memory_);
  Workload workload = model_.workload();
  workload.precision = options_.precision;
  workload.upload_bytes = batch_.upload_bytes() + sizeof(StepState);
  memory_.commit(backend, workload);
  batch_.upload_dataset(backend);
  objective_.reset();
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

int Runner::select_for_step(std::span<const int> examples, const StepState& state) {
  const int count =
      batch_.select(backend_, examples,
                    options_.redraw ? std::optional(Batch::Draw{options_.seed, state.step}) : std::nullopt);
  backend_.upload(objective_.state(), &state, sizeof state);
  return count;
}

int Runner::step(std::span<const int> examples, const StepState& state, const StepPlace& place) {
  const int count = select_for_step(examples, state);
  optimizer_.value().step(objective_, weights_.data(), state.step, place);
  ++steps_in_total_;
  return count;
}

Runner::Rehearsal Runner::rehearse(std::span<const int> examples, const StepState& state) {
  Rehearsal rehearsal{select_for_step(examples, state)};
  rehearsal.step_seconds = optimizer().rehearse(objective_, weights_.data());
  rehearsal.forward_seconds = objective_.recordings().time([&] { objective_.outputs(weights_.data()); });
  backend_.zero(objective_.total(), sizeof(double));
  return rehearsal;
}

std::array<double, 3> Runner::losses_around(std::span<const int> examples, float deviation, uint32_t draw) {
  batch_.select(backend_, examples, std::nullopt);
  const StepState state{.step = draw, .probe_size = deviation};
  backend_.upload(objective_.state(), &state, sizeof state);
  batch_.assemble(backend_);
  objective_.plain_loss(weights_.data(), nearby_losses_.data());
  float* moved = optimizer().gradient();
  for (const int probe : {0, 1}) {
    backend_.perturb(
        {parameters().size(), 1, probe, {0, kSharpnessSite, objective_.state()}, weights_.data(), {moved}});
    objective_.plain_loss(moved, nearby_losses_.data() + 1 + probe);
  }
  std::array<double, 3> losses{};
  backend_.download(losses.data(), nearby_losses_.data(), sizeof losses);
  return losses;
}

LossScale Runner::loss_scale() const {
  LossScale scale{1, 1};
  if (objective_.scale() != nullptr) backend_.download(&scale, objective_.scale(), sizeof scale);
  return scale;
}

void Runner::restore(const RunnerState& state) {
  set_weights(state.weights);
  optimizer_.value().restore(backend_, state.optimizer);
  if (objective_.scale() != nullptr)
    backend_.upload(objective_.scale(), &state.loss_scale, sizeof(LossScale));
}

std::vector<float> Runner::gradient() const {
  std::vector<float> gradient = download(optimizer().gradient(), parameters().size());
  const float factor = loss_scale().last_factor;
  for (float& value : gradient) value /= factor;
  return gradient;
}

int Runner::forward(std::span<const int> examples) {
  const int count = batch_.select(backend_, examples, std::nullopt);
  objective_.recordings().replay(this, 0, [&] {
    batch_.assemble(backend_);
    outputs_ = objective_.outputs(weights_.data());
  });
  return count;
}

double Runner::take_mean_loss() {
  double total = 0;
  backend_.download(&total, objective_.total(), sizeof total);
  backend_.zero(objective_.total(), sizeof total);
  return total / static_cast<double>(std::exchange(steps_in_total_, 0) * optimizer().reported_losses());
}

void Runner::append_embeddings(size_t rows, std::vector<float>& embeddings) const {
  const size_t width = config_.size.width, row_size = config_.embedding_width();
  size_t first = embeddings.size();
  embeddings.resize(first + rows * row_size);
  for (const Input view : model_.embeddings()) {
    const std::vector<float> values = download(view.data, static_cast<int64_t>(rows * width));
    for (size_t row = 0; row < rows; ++row)
      std::copy_n(&values[row * width], width, &embeddings[first + row * row_size]);
    first += width;
  }
}

std::vector<float> Runner::outputs(std::span<const int> examples, std::vector<float>* embeddings) {
  std::vector<float> outputs;
  while (!examples.empty()) {
    const auto some = examples.first(forward(examples));
    examples = examples.subspan(some.size());
    size_t rows = 0;
    for (const int example : some) rows += config_.readout == Readout::node ? graphs_[example].nodes : 1;
    const size_t count = rows * config_.outputs;
    outputs.resize(outputs.size() + count);
    backend_.download(&outputs[outputs.size() - count], outputs_.data, count * sizeof(float));
    if (embeddings) append_embeddings(rows, *embeddings);
  }
  return outputs;
}

}  // namespace graft
