#include "engine/layers/self_attention.hpp"

#include <numeric>

namespace graft {

BiasTables::BiasTables(Planner& planner) {
  const ModelConfig& config = planner.config;
  const int heads = config.size.heads;
  if (config.has_attention_term("se")) {
    distances_ = planner.parameters.add("se.weight", {kDistanceRows, heads}, Start::embedding());
  }
  if (config.has_attention_term("pem")) {
    proximities_ =
        planner.parameters.add("pem.weight", {heads, kProximityTerms}, Start::linear(kProximityTerms));
    const std::vector<int>& vocab = config.schema.edge_vocab;
    if (!vocab.empty()) {
      edges_ = planner.parameters.add("pem_edge.weight", {std::reduce(vocab.begin(), vocab.end()), heads},
                                      Start::embedding());
    }
  }
  mask_hops_ = config.visible_hops();
}

AttentionBias BiasTables::operands(const Pass& pass) const {
  return {pass.batch.pairs, pass.weight(distances_), pass.weight(proximities_), pass.weight(edges_),
          mask_hops_};
}

AttentionGradients BiasTables::gradients(const Pass& pass, const float* given, float* qkv) const {
  return {given, qkv, pass.gradient(distances_), pass.gradient(proximities_), pass.gradient(edges_)};
}

SelfAttention::SelfAttention(Planner& planner, const std::string& block, const BiasTables& tables)
    : size_(planner.config.size),
      mixed_width_(size_.heads * size_.head_width),
      tables_(tables),
      qkv_(planner, {.name = block + ".qkv",
                     .inputs = size_.width,
                     .outputs = 3 * mixed_width_,
                     .result = planner.result("qkv", planner.node_matrix(3 * mixed_width_))}),
      out_(planner, {.name = block + ".out",
                     .inputs = mixed_width_,
                     .outputs = size_.width,
                     .result = planner.result("attended", planner.node_matrix(size_.width)),
                     .dropout = planner.dropout.ffn,
                     .norm = block + ".norm1"}),
      dropout_(planner.dropout_site(planner.dropout.attention)),
      mixed_(planner.result("hidden", planner.node_matrix(mixed_width_))),
      saved_log_sum_(planner.saved(planner.node_matrix(size_.heads))),
      mixed_gradient_(planner.gradient("hidden", planner.node_matrix(mixed_width_))),
      qkv_gradient_(planner.gradient("qkv", planner.node_matrix(3 * mixed_width_))),
      top_k_{.width = size_.width, .keep = planner.config.top_k} {
  if (top_k_.keep == 0) return;
  top_ = planner.result("neighbours", planner.node_matrix(size_.width));
  top_gradient_ = planner.gradient("neighbours", planner.node_matrix(size_.width));
  saved_kept_ = planner.saved<uint8_t>(planner.node_matrix(size_.width));
}

Input SelfAttention::sparsified(const Pass& pass, Input input) {
  if (top_k_.keep == 0) return input;
  top_k_ = {pass.nodes(),    pass.replicas,          size_.width, top_k_.keep, input,
            top_.replicas(), pass.saved(saved_kept_)};
  pass.backend.keep_top(top_k_);
  return top_k_.output;
}

Input SelfAttention::forward(const Pass& pass, Input input) {
  op_ = {.graphs = pass.batch.graphs,
         .replicas = pass.replicas,
         .heads = size_.heads,
         .head_width = size_.head_width,
         .qkv = qkv_.forward(pass, sparsified(pass, input)),
         .bias = tables_.operands(pass),
         .dropout = pass.dropout(dropout_),
         .output = mixed_.replicas(),
         .saved_log_sum = pass.saved(saved_log_sum_),
         .precision = pass.precision};
  pass.backend.attend(op_);
  return out_.forward(pass, op_.output, input);
}

void SelfAttention::backward(const Pass& pass, const float* given, float* input_gradient) const {
  out_.backward(pass, given, {.input = mixed_gradient_.data(), .residual = input_gradient});
  pass.backend.attend_backward(op_, tables_.gradients(pass, mixed_gradient_.data(), qkv_gradient_.data()));
  const bool sparsifies = top_k_.keep > 0;
  qkv_.backward(pass, qkv_gradient_.data(),
                {sparsifies ? top_gradient_.data() : input_gradient, !sparsifies});
  if (sparsifies) pass.backend.keep_top_backward(top_k_, top_gradient_.data(), input_gradient);
}

}  // namespace graft
