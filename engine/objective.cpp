#include "engine/objective.hpp"

namespace graft {

Objective::Objective(Backend& backend, const ModelConfig& config, const StepOptions& options,
                     const Batch& batch, Model& model, MemoryPlan& memory)
    : backend_(backend),
      config_(config),
      options_(options),
      batch_(batch),
      model_(model),
      recordings_(backend, batch),
      state_(memory.add<StepState>(1)),
      loss_(memory.add<double>(1)),
      total_(memory.add<double>(1)) {
  if (options.precision == Precision::fp16 && options.optimizer.backpropagates())
    scale_ = memory.add<LossScale>(1);
  if (!options.class_weights.empty()) class_weights_ = memory.add<float>(std::ssize(options.class_weights));
}

void Objective::reset() {
  model_.reset(backend_);
  backend_.zero(total(), sizeof(double));
  if (const LossScale first; scale()) backend_.upload(scale(), &first, sizeof first);
  if (const std::span weights = options_.class_weights; !weights.empty())
    backend_.upload(class_weights_.data(), weights.data(), weights.size_bytes());
}

Pass Objective::step_pass(Input weights, int replicas) const {
  return {backend_, batch_.view(), weights, replicas, nullptr, state(), options_.seed, options_.precision};
}

Loss Objective::loss_of(Input outputs, int replicas, double* losses) const {
  const BatchView batch = batch_.view();
  return {.rows = batch.label_rows,
          .replicas = replicas,
          .width = config_.outputs,
          .kind = options_.loss,
          .output = outputs,
          .labels = batch.labels,
          .losses = losses,
          .class_weights = class_weights_.data(),
          .views = config_.views()};
}

Loss Objective::merged(Loss loss) const {
  if (loss.views == 1) return loss;
  backend_.merge_views(loss, model_.merged_outputs());
  loss.output = model_.merged_outputs();
  loss.views = 1;
  return loss;
}

void Objective::differentiate_loss(Input outputs, bool reports_loss) const {
  Loss loss = loss_of(outputs, 1, loss_.data());
  loss.total = reports_loss ? total() : nullptr;
  loss.gradient = model_.output_gradient();
  loss.scale = scale();
  backend_.loss(loss);
}

void Objective::begin_step() {
  recordings_.replay(this, 0, [&] {
    batch_.assemble(backend_);
    model_.draw_dropout(step_pass({}));
  });
}

void Objective::backpropagate(const float* weights, float* gradient, bool reports_loss) {
  Pass pass = step_pass({weights});
  pass.gradients = gradient;
  differentiate_loss(model_.forward(pass), reports_loss);
  backend_.zero(gradient, model_.parameters().size() * sizeof(float));
  model_.backward(pass);
}

void Objective::hold(const float* weights, int stage) {
  if (stage > 0) model_.hold(step_pass({weights}), stage);
}

void Objective::evaluate(Input weights, int replicas, int first_stage, double* losses) {
  Pass pass = step_pass(weights, replicas);
  pass.first_stage = first_stage;
  const Loss loss = loss_of(model_.forward(pass), replicas, losses);
  if (const std::optional<Goal> goal = options_.optimizer.goal)
    return backend_.shortfall(merged(loss), *goal);
  backend_.loss(loss);
}

void Objective::share_by_graph(Input outputs, int replicas, double* shares) const {
  backend_.share_by_graph({batch_.view().graphs, replicas, config_.views() * config_.outputs,
                           config_.readout == Readout::node, outputs, model_.output_gradient(), shares});
}

void Objective::linearise(const float* weights, int first_stage, double* shares) {
  hold(weights, first_stage);
  Pass pass = step_pass({weights});
  pass.first_stage = first_stage;
  const Input outputs = model_.forward(pass);
  differentiate_loss(outputs, true);
  share_by_graph(outputs, 1, shares);
}

void Objective::evaluate_jittered(const float* weights, int replicas, const Jittering& jitter,
                                  double* shares) {
  Pass pass = step_pass({weights}, replicas);
  pass.jitter = &jitter;
  pass.first_stage = jitter.first_stage;
  share_by_graph(model_.forward(pass), replicas, shares);
}

void Objective::add_layerwise_gradients(const float* weights, const Jittering& jitter, float* gradient) {
  Pass pass = step_pass({weights});
  pass.jitter = &jitter;
  pass.first_stage = jitter.first_stage;
  pass.gradients = gradient;
  model_.forward(pass);
  model_.backward(pass);
}

Input Objective::plain_forward(const float* weights) {
  Pass pass = step_pass({weights});
  pass.state = nullptr;
  return model_.forward(pass);
}

Input Objective::outputs(const float* weights) {
  return merged(loss_of(plain_forward(weights), 1, nullptr)).output;
}

void Objective::plain_loss(const float* weights, double* loss) {
  backend_.loss(loss_of(plain_forward(weights), 1, loss));
}

}  // namespace graft
