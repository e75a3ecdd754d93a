#include "engine/layers/block.hpp"

namespace graft {

Block::Block(Planner& planner, int depth, const BiasTables& tables)
    : Block(planner, depth, tables, "blocks." + std::to_string(depth), planner.config.size) {}

Block::Block(Planner& planner, int depth, const BiasTables& tables, const std::string& name,
             const ModelSize& size)
    : parallel_(planner.config.architecture.combine() == Combine::parallel),
      attention_(planner, name, tables),
      convolution_(planner.config.architecture.combine() == Combine::before
                       ? nullptr
                       : make_convolution(planner, name + ".gnn")),
      ffn1_(planner, {.name = name + ".ffn1",
                      .inputs = size.width,
                      .outputs = size.ffn_width,
                      .result = planner.result("hidden", planner.node_matrix(size.ffn_width)),
                      .activation = Activation::gelu}),
      ffn2_(planner,
            {.name = name + ".ffn2",
             .inputs = size.ffn_width,
             .outputs = size.width,
             .result = planner.result(depth % 2 == 0 ? "even" : "odd", planner.node_matrix(size.width)),
             .dropout = planner.dropout.ffn,
             .norm = name + ".norm2"}),
      middle_gradient_(planner.gradient("middle", planner.node_matrix(size.width))),
      hidden_gradient_(planner.gradient("hidden", planner.node_matrix(size.ffn_width))) {}

Output Block::forward(const Pass& pass, Input input) {
  Input middle = attention_.forward(pass, input);
  if (convolution_) middle = convolution_->forward(pass, parallel_ ? input : middle, middle);
  ffn2_.forward(pass, ffn1_.forward(pass, middle), middle);
  return ffn2_.result();
}

void Block::backward(const Pass& pass, const float* given, float* input_gradient) const {
  float* middle = middle_gradient_.data();
  ffn2_.backward(pass, given, {.input = hidden_gradient_.data(), .residual = middle});
  ffn1_.backward(pass, hidden_gradient_.data(), {middle, true});
  if (convolution_ && !parallel_) convolution_->backward(pass, middle, middle);
  attention_.backward(pass, middle, input_gradient);
  if (convolution_ && parallel_) convolution_->backward(pass, middle, input_gradient);
}

}  // namespace graft
