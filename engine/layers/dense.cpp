#include "engine/layers/dense.hpp"

namespace graft {
namespace {

EpilogueSpec epilogue_of(const DenseSpec& spec) {
  EpilogueSpec epilogue{
      .bias = spec.zero_bias, .activation = spec.activation, .dropout = spec.dropout, .norm = spec.norm};
  if (spec.bias && spec.zero_bias.empty()) {
    epilogue.bias = spec.name + ".bias";
    epilogue.bias_start = Start::linear(spec.inputs);
  }
  return epilogue;
}

}  // namespace

EpilogueLayer::EpilogueLayer(Planner& planner, int rows, int width, const EpilogueSpec& spec)
    : width_(width), activation_(spec.activation), dropout_(planner.dropout_site(spec.dropout, width)) {
  const int64_t size = int64_t{rows} * width;
  if (!spec.bias.empty()) bias_ = planner.parameters.add(spec.bias, {width}, spec.bias_start);
  if (activation_ != Activation::none) saved_activation_ = planner.saved_in_layer("activation", size);
  if (!spec.norm.empty()) {
    gain_ = planner.parameters.add(spec.norm + ".weight", {width}, Start::constant(1));
    shift_ = planner.parameters.add(spec.norm + ".bias", {width}, Start::constant(0));
    saved_norm_ = planner.saved_in_layer("norm", size);
    saved_deviation_ = planner.saved_in_layer("deviation", rows);
  }
  if (gain_ || activation_ != Activation::none || spec.dropout > 0)
    sum_gradient_ = planner.gradient_in_layer("sum", size);
}

Epilogue EpilogueLayer::operands(const Pass& pass, Input residual) const {
  return {.bias = pass.weight(bias_),
          .activation = activation_,
          .dropout = pass.dropout(dropout_),
          .residual = residual,
          .norm_gain = pass.weight(gain_),
          .norm_shift = pass.weight(shift_),
          .saved_activation = pass.saved(saved_activation_),
          .saved_norm = pass.saved(saved_norm_),
          .saved_deviation = pass.saved(saved_deviation_)};
}

EpilogueGradients EpilogueLayer::gradients(const Pass& pass, const float* given, float* residual) const {
  return {.output = given,
          .sum = sum_gradient_.data(),
          .residual = residual,
          .bias = pass.gradient(bias_),
          .norm_gain = pass.gradient(gain_),
          .norm_shift = pass.gradient(shift_)};
}

void EpilogueLayer::forward_to(const Pass& pass, Input input, Output output, Input residual) {
  op_ = {pass.nodes(), pass.replicas, width_, input, operands(pass, residual), output};
  pass.backend.finish(op_);
}

const float* EpilogueLayer::backward(const Pass& pass, const float* given) const {
  pass.backend.finish_backward(op_, gradients(pass, given, nullptr));
  return op_.epilogue.only_bias() ? given : sum_gradient_.data();
}

Dense::Dense(Planner& planner, const DenseSpec& spec)
    : weight_(spec.weight ? spec.weight
                          : planner.parameters.add(spec.name + ".weight", {spec.outputs, spec.inputs},
                                                   spec.start.value_or(Start::linear(spec.inputs)))),
      epilogue_(planner, spec.rows > 0 ? spec.rows : planner.limits.batch.nodes, spec.outputs,
                epilogue_of(spec)),
      result_(spec.result),
      op_{.in_width = spec.inputs, .out_width = spec.outputs, .accumulate = spec.adds_to_result} {
  planner.parameters.mark_layerwise(weight_);
  if (!spec.jitters || !planner.limits.layerwise) return;
  site_.emplace(planner, spec.outputs, weight_);
  if (planner.limits.whitens) whitening_.emplace(planner, spec.inputs);
  if (!spec.norm.empty()) unused_gradient_ = planner.single("residual", planner.node_matrix(spec.outputs));
}

Output Dense::forward(const Pass& pass, Rows rows, Input input, Input residual) {
  op_.rows = rows;
  op_.replicas = pass.replicas;
  op_.input = input;
  op_.weight = pass.weight(weight_);
  op_.epilogue = epilogue_.operands(pass, residual);
  op_.output = result();
  op_.precision = pass.precision;
  pass.backend.linear(op_);
  if (const float* estimate = site_ ? site_->visit(pass, op_.output) : nullptr) {
    if (whitening_) op_.input = whitening_->apply(pass, input);
    backward(pass, estimate, {.residual = unused_gradient_.data()});
  }
  return op_.output;
}

const float* Dense::backward(const Pass& pass, const float* given, const DenseGradients& gradients) const {
  const EpilogueGradients epilogue = epilogue_.gradients(pass, given, gradients.residual);
  pass.backend.linear_backward(
      op_, {epilogue, pass.gradient(weight_), gradients.input, gradients.accumulate_input});
  return op_.epilogue.only_bias() ? given : epilogue.sum;
}

}  // namespace graft
