#include "engine/layers/block.hpp"

namespace graft {
namespace {

class TransformerBlock final : public Block {
 public:
  TransformerBlock(Planner& planner, const std::string& name, const std::string& role,
                   const BiasTables& tables, const ModelSize& size)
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
        ffn2_(planner, {.name = name + ".ffn2",
                        .inputs = size.ffn_width,
                        .outputs = size.width,
                        .result = planner.result(role, planner.node_matrix(size.width)),
                        .dropout = planner.dropout.ffn,
                        .norm = name + ".norm2"}),
        middle_gradient_(planner.gradient("middle", planner.node_matrix(size.width))),
        hidden_gradient_(planner.gradient("hidden", planner.node_matrix(size.ffn_width))) {}

  Output forward(const Pass& pass, Input input) override {
    Input middle = attention_.forward(pass, input);
    if (convolution_) middle = convolution_->forward(pass, parallel_ ? input : middle, middle);
    return ffn2_.forward(pass, ffn1_.forward(pass, middle), middle);
  }

  void backward(const Pass& pass, const float* given, float* input_gradient) const override {
    float* middle = middle_gradient_.data();
    ffn2_.backward(pass, given, {.input = hidden_gradient_.data(), .residual = middle});
    ffn1_.backward(pass, hidden_gradient_.data(), {middle, true});
    if (convolution_ && !parallel_) convolution_->backward(pass, middle, middle);
    attention_.backward(pass, middle, input_gradient);
    if (convolution_ && parallel_) convolution_->backward(pass, middle, input_gradient);
  }

 private:
  bool parallel_;
  SelfAttention attention_;
  std::unique_ptr<Convolution> convolution_;
  Dense ffn1_, ffn2_;
  Buffer<float> middle_gradient_, hidden_gradient_;
};

class PlainBlock final : public Block {
 public:
  PlainBlock(Planner& planner, const std::string& name, const std::string& role)
      : width_(planner.config.size.width),
        convolution_(make_convolution(planner, name + ".gnn", role)),
        given_(planner.gradient("middle", planner.node_matrix(width_))) {}

  Output forward(const Pass& pass, Input input) override { return convolution_->forward(pass, input, {}); }

  void backward(const Pass& pass, const float* given, float* input_gradient) const override {
    pass.backend.blend({.rows = pass.nodes(), .width = width_, .first = {given}, .output = {given_.data()}});
    pass.backend.zero(input_gradient, sizeof(float) * pass.nodes().capacity * width_);
    convolution_->backward(pass, given_.data(), input_gradient);
  }

 private:
  int width_;
  std::unique_ptr<Convolution> convolution_;
  Buffer<float> given_;
};

}  // namespace

std::unique_ptr<Block> make_block(Planner& planner, int depth, const BiasTables& tables) {
  const std::string name = "blocks." + std::to_string(depth), role = depth % 2 == 0 ? "even" : "odd";
  if (planner.config.plain) return std::make_unique<PlainBlock>(planner, name, role);
  return std::make_unique<TransformerBlock>(planner, name, role, tables, planner.config.size);
}

}  // namespace graft
