#include "engine/layers/head.hpp"

namespace graft {
namespace {

Pool pool_of(Readout readout) {
  if (readout == Readout::root) return Pool::first;
  return readout == Readout::mean ? Pool::mean : Pool::sum;
}

}  // namespace

Head::Head(Planner& planner)
    : readout_(planner.config.readout),
      rows_(readout_ == Readout::node ? planner.limits.batch.nodes : planner.limits.batch.graphs),
      width_(planner.config.size.width),
      hidden_(planner, {.name = "head1",
                        .inputs = width_,
                        .outputs = width_,
                        .result = planner.result("hidden", int64_t{rows_} * width_),
                        .activation = Activation::gelu,
                        .rows = rows_,
                        .jitters = false}),
      last_(planner, {.name = "head2",
                      .inputs = width_,
                      .outputs = planner.config.outputs,
                      .result = planner.result("outputs", int64_t{rows_} * planner.config.outputs),
                      .rows = rows_,
                      .jitters = false}),
      hidden_gradient_(planner.gradient_in_layer("hidden", int64_t{rows_} * width_)) {
  if (readout_ == Readout::node) return;
  pooled_ = planner.result("pooled", int64_t{rows_} * width_);
  pooled_gradient_ = planner.gradient("pooled", int64_t{rows_} * width_);
}

Input Head::forward(const Pass& pass, Input states) {
  if (readout_ != Readout::node) {
    pooling_ = {pass.batch.graphs, pass.replicas, width_, pool_of(readout_), states, pooled_.replicas()};
    pass.backend.pool(pooling_);
    states = pooling_.output;
  }
  const Rows rows = pass.batch.label_rows;
  return last_.forward(pass, rows, hidden_.forward(pass, rows, states));
}

void Head::backward(const Pass& pass, const float* given, float* state_gradient) const {
  const bool pools = readout_ != Readout::node && state_gradient != nullptr;
  last_.backward(pass, given, {.input = hidden_gradient_.data()});
  hidden_.backward(pass, hidden_gradient_.data(),
                   {.input = pools ? pooled_gradient_.data() : state_gradient});
  if (pools) pass.backend.pool_backward(pooling_, pooled_gradient_.data(), state_gradient);
}

}  // namespace graft
