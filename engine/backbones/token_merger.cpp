#include "engine/backbones/token_merger.hpp"

namespace graft {

TokenMerger::TokenMerger(Planner& rows, const std::string& view)
    : width_(rows.config.size.width),
      token_width_(kRowTokens * width_),
      inner_(rows.parameters.add_transposed(view + ".inner.weight", width_, width_,
                                            Start::normal_glorot(width_, width_))),
      outer_(rows.parameters.add(view + ".outer.weight", {width_, token_width_},
                                 Start::normal_glorot(token_width_, width_))),
      norm_(rows, rows.limits.batch.nodes, width_, {.norm = view + ".outer_norm"}),
      site_(rows, width_, inner_),
      count_(rows.own<int32_t>(1)),
      product_(rows.result("weight product", int64_t{width_} * token_width_)),
      product_gradient_(rows.gradient_in_layer(view + " weight product", int64_t{width_} * token_width_)),
      result_(rows.result("merged tokens", rows.node_matrix(width_))) {
  rows.parameters.mark_layerwise(inner_);
}

void TokenMerger::reset(Backend& backend) const {
  backend.upload(count_.data(), &token_width_, sizeof token_width_);
}

Output TokenMerger::forward(const Pass& rows, Input tokens) {
  // Each row of `outer` is taken as one row for each token.
  of_weights_ = {{token_width_, count_.data()},
                 rows.replicas,
                 width_,
                 width_,
                 rows.weight(outer_),
                 rows.weight(inner_),
                 false,
                 {},
                 product_.replicas()};
  of_tokens_ = {rows.nodes(),
                rows.replicas,
                token_width_,
                width_,
                tokens,
                of_weights_.output,
                false,
                norm_.operands(rows, {}),
                result_.replicas(),
                rows.precision};
  rows.backend.linear(of_weights_);
  rows.backend.linear(of_tokens_);
  if (const float* estimate = site_.visit(rows, of_tokens_.output)) {
    backward(rows, estimate, nullptr);
    backward_to_weights(rows);
  }
  return of_tokens_.output;
}

void TokenMerger::backward(const Pass& pass, const float* given, float* token_gradient) const {
  pass.backend.zero(product_gradient_.data(), sizeof(float) * width_ * token_width_);
  pass.backend.linear_backward(
      of_tokens_, {norm_.gradients(pass, given, nullptr), product_gradient_.data(), token_gradient});
}

void TokenMerger::backward_to_weights(const Pass& pass) const {
  pass.backend.linear_backward(
      of_weights_, {{product_gradient_.data()}, pass.gradient(inner_), pass.gradient(outer_), true});
}

}  // namespace graft
