#include "engine/layers/convolution.hpp"

#include <numeric>
#include <optional>

#include "engine/layers/dense.hpp"

namespace graft {
namespace {

// A square linear layer.
DenseSpec square(Planner& planner, const std::string& name, const std::string& role) {
  const int width = planner.config.size.width;
  return {.name = name,
          .inputs = width,
          .outputs = width,
          .result = planner.result(role, planner.node_matrix(width))};
}

DenseSpec with_glorot(DenseSpec spec) {
  spec.start = Start::glorot(spec.inputs, spec.outputs);
  return spec;
}

// The layer that ends the branch.
DenseSpec last(Planner& planner, const std::string& name, const std::string& role) {
  DenseSpec spec = square(planner, name, role);
  spec.activation = Activation::relu;
  spec.dropout = planner.dropout.gnn;
  return spec;
}

Buffer<float> node_gradient(Planner& planner, const std::string& role) {
  return planner.gradient(role, planner.node_matrix(planner.config.size.width));
}

// A sum over neighbours and the linear layer that reads it.
class Gather {
 public:
  Gather(Planner& planner, Aggregator aggregator, const DenseSpec& reader, Parameter edge_table = {})
      : edge_table_(edge_table),
        result_(planner.result("neighbours", planner.node_matrix(reader.inputs))),
        gradient_(node_gradient(planner, "neighbours")),
        reader_(planner, reader),
        op_{.width = reader.inputs, .aggregator = aggregator} {}

  Output forward(const Pass& pass, Input input, Input residual = {}) {
    op_ = {pass.batch.graphs,        pass.replicas,     op_.width, op_.aggregator, input,
           pass.weight(edge_table_), result_.replicas()};
    pass.backend.aggregate(op_);
    return reader_.forward(pass, op_.output, residual);
  }

  // Returns the gradient of the reader's product.
  const float* backward(const Pass& pass, const float* given, float* input_gradient) const {
    const float* product_gradient = reader_.backward(pass, given, {.input = gradient_.data()});
    pass.backend.aggregate_backward(op_, {gradient_.data(), input_gradient, pass.gradient(edge_table_)});
    return product_gradient;
  }

 private:
  Parameter edge_table_;
  Buffer<float> result_, gradient_;
  Dense reader_;
  Aggregation op_;
};

// The sum is linear, so it goes first and the product takes the epilogue.
class Gcn final : public Convolution {
 public:
  Gcn(Planner& planner, const std::string& name, const std::string& role)
      : gather_(planner, Aggregator::gcn, reader(planner, name, role)) {}

  Output forward(const Pass& pass, Input input, Input residual) override {
    return gather_.forward(pass, input, residual);
  }
  void backward(const Pass& pass, const float* given, float* input_gradient) const override {
    gather_.backward(pass, given, input_gradient);
  }

 private:
  static DenseSpec reader(Planner& planner, const std::string& name, const std::string& role) {
    DenseSpec spec = with_glorot(last(planner, name + ".lin", role));
    spec.zero_bias = name + ".bias";
    return spec;
  }

  Gather gather_;
};

class Sage final : public Convolution {
 public:
  Sage(Planner& planner, const std::string& name, DenseSpec reader)
      : self_(planner, {.name = name + ".lin_r",
                        .inputs = reader.inputs,
                        .outputs = reader.outputs,
                        .result = reader.result,
                        .bias = false}),
        gather_(planner, Aggregator::mean, adding(std::move(reader))) {}

  Output forward(const Pass& pass, Input input, Input residual) override {
    self_.forward(pass, input);
    return gather_.forward(pass, input, residual);
  }
  void backward(const Pass& pass, const float* given, float* input_gradient) const override {
    self_.backward(pass, gather_.backward(pass, given, input_gradient), {input_gradient, true});
  }

 private:
  static DenseSpec adding(DenseSpec spec) {
    spec.adds_to_result = true;
    return spec;
  }

  Dense self_;
  Gather gather_;
};

class Gin final : public Convolution {
 public:
  Gin(Planner& planner, const std::string& name, const std::string& role, Aggregator aggregator)
      : gather_(planner, aggregator, hidden(planner, name), edge_table(planner, name, aggregator)),
        last_(planner, last(planner, name + ".nn.2", role)),
        hidden_gradient_(node_gradient(planner, "hidden")) {}

  Output forward(const Pass& pass, Input input, Input residual) override {
    return last_.forward(pass, gather_.forward(pass, input), residual);
  }
  void backward(const Pass& pass, const float* given, float* input_gradient) const override {
    last_.backward(pass, given, {.input = hidden_gradient_.data()});
    gather_.backward(pass, hidden_gradient_.data(), input_gradient);
  }

 private:
  static DenseSpec hidden(Planner& planner, const std::string& name) {
    DenseSpec spec = square(planner, name + ".nn.0", "hidden");
    spec.activation = Activation::relu;
    return spec;
  }

  static Parameter edge_table(Planner& planner, const std::string& name, Aggregator aggregator) {
    const std::vector<int>& vocab = planner.config.schema.edge_vocab;
    if (aggregator != Aggregator::gine || vocab.empty()) return {};
    return planner.parameters.add(name + ".edge.weight",
                                  {std::reduce(vocab.begin(), vocab.end()), planner.config.size.width},
                                  Start::embedding());
  }

  Gather gather_;
  Dense last_;
  Buffer<float> hidden_gradient_;
};

class Gat final : public Convolution {
 public:
  Gat(Planner& planner, const std::string& name, const std::string& role, bool second_version)
      : width_(planner.config.size.width),
        source_(planner, source(planner, name, second_version)),
        epilogue_(planner, planner.limits.batch.nodes, width_,
                  {.bias = name + ".bias", .activation = Activation::relu, .dropout = planner.dropout.gnn}),
        result_(planner.result(role, planner.node_matrix(width_))),
        saved_(planner.saved(
            neighbour_attention_saved_size(planner.limits.batch.nodes, planner.limits.batch.edges))),
        source_gradient_(node_gradient(planner, "neighbours")) {
    const auto add_weights = [&](const char* suffix) {
      const int head_width = width_ / kGatHeads;
      return planner.parameters.add(name + suffix, {1, kGatHeads, head_width},
                                    Start::glorot(kGatHeads, head_width));
    };
    source_weights_ = add_weights(second_version ? ".att" : ".att_src");
    if (second_version) {
      target_.emplace(planner, with_glorot(square(planner, name + ".lin_r", "hidden")));
      target_gradient_ = node_gradient(planner, "hidden");
    } else {
      target_weights_ = add_weights(".att_dst");
    }
  }

  Output forward(const Pass& pass, Input input, Input residual) override {
    op_ = {.graphs = pass.batch.graphs,
           .replicas = pass.replicas,
           .width = width_,
           .source = source_.forward(pass, input),
           .target = target_ ? target_->forward(pass, input) : Input{},
           .source_weights = pass.weight(source_weights_),
           .target_weights = pass.weight(target_weights_),
           .output = result_.replicas(),
           .saved = pass.saved(saved_)};
    pass.backend.attend_neighbours(op_);
    epilogue_.forward(pass, op_.output, residual);
    return op_.output;
  }

  void backward(const Pass& pass, const float* given, float* input_gradient) const override {
    pass.backend.attend_neighbours_backward(
        op_, {epilogue_.backward(pass, given), source_gradient_.data(), target_gradient_.data(),
              pass.gradient(source_weights_), pass.gradient(target_weights_)});
    source_.backward(pass, source_gradient_.data(), {input_gradient, true});
    if (target_) target_->backward(pass, target_gradient_.data(), {input_gradient, true});
  }

 private:
  static DenseSpec source(Planner& planner, const std::string& name, bool second_version) {
    DenseSpec spec = with_glorot(square(planner, name + (second_version ? ".lin_l" : ".lin"), "neighbours"));
    spec.bias = second_version;
    return spec;
  }

  int width_;
  Dense source_;
  std::optional<Dense> target_;
  Parameter source_weights_, target_weights_;
  EpilogueLayer epilogue_;
  Buffer<float> result_, saved_, source_gradient_, target_gradient_;
  NeighbourAttention op_;
};

}  // namespace

std::unique_ptr<Convolution> make_convolution(Planner& planner, const std::string& name,
                                              const std::string& role) {
  switch (const Gnn gnn = planner.config.architecture.gnn()) {
    case Gnn::gcn:
      return std::make_unique<Gcn>(planner, name, role);
    case Gnn::sage:
      return std::make_unique<Sage>(planner, name, last(planner, name + ".lin_l", role));
    case Gnn::gat:
    case Gnn::gatv2:
      return std::make_unique<Gat>(planner, name, role, gnn == Gnn::gatv2);
    case Gnn::gin:
    case Gnn::gine:
      return std::make_unique<Gin>(planner, name, role, gnn == Gnn::gin ? Aggregator::gin : Aggregator::gine);
    case Gnn::none:
      break;
  }
  return nullptr;
}

}  // namespace graft
