// CoMPT. Its stages are the atoms' input, each block, the readout, and the head.
#include <cmath>
#include <ranges>

#include "data/molecule_features.hpp"
#include "engine/backbones/compt_block.hpp"
#include "engine/backbones/compt_readout.hpp"
#include "engine/network.hpp"

namespace graft {
namespace {

// The root of the width times a linear layer, plus the embedding of the atom's place.
class ComptInput {
 public:
  explicit ComptInput(Planner& planner)
      : width_(planner.config.size.width),
        table_(planner.parameters.add("positions.weight", {kComptPositions, width_},
                                      Start::glorot(kComptPositions, width_))),
        atoms_(
            compt_dense(planner, "ffn",
                        {.name = "atoms", .inputs = kComptAtomWidth, .outputs = width_, .jitters = false})),
        site_(planner, width_, table_),
        result_(planner.result("state", planner.node_matrix(width_))),
        scaled_(planner.gradient_in_layer("of branch", planner.node_matrix(width_))) {
    planner.parameters.mark_layerwise(table_);
  }

  Input forward(const Pass& pass) {
    const Output result = result_.replicas();
    embedding_ = {pass.nodes(), pass.replicas, width_, pass.batch.node_codes, pass.weight(table_), result};
    pass.backend.embed(embedding_);
    pass.backend.blend({pass.nodes(), pass.replicas, width_, factor(), atoms_.forward(pass, pass.batch.dense),
                        1, result, result});
    if (const float* estimate = site_.visit(pass, result)) backward(pass, estimate);
    return result;
  }

  void backward(const Pass& pass, const float* given) const {
    pass.backend.embed_backward(embedding_, given, pass.gradient(table_));
    pass.backend.blend({pass.nodes(), 1, width_, factor(), {given}, 1, {}, {scaled_.data()}});
    atoms_.backward(pass, scaled_.data());
  }

 private:
  float factor() const { return std::sqrt(static_cast<float>(width_)); }

  int width_;
  Parameter table_;
  Dense atoms_;
  JitterSite site_;
  Buffer<float> result_, scaled_;
  Embedding embedding_;
};

class ComptHead {
 public:
  explicit ComptHead(Planner planner) {
    const int width = planner.config.size.width;
    for (int index = 0; index < planner.config.compt.head_layers; ++index) {
      const std::string name = "head1." + std::to_string(index);
      layers_.push_back(
          {compt_dense(planner, "head",
                       {.name = name, .inputs = width, .outputs = width, .activation = Activation::mish}),
           NormLayer(planner, name + ".norm", "normed head")});
      planner.parameters.mark_layerwise(layers_.back().norm.first_parameter());
    }
    last_.emplace(compt_dense(planner, "outputs",
                              {.name = "head2", .inputs = width, .outputs = planner.config.outputs}));
    gradient_ = planner.gradient("of head", planner.node_matrix(width));
    inner_gradient_ = planner.gradient("within head", planner.node_matrix(width));
  }

  Input forward(const Pass& graphs, Input values) {
    for (auto& [dense, norm] : layers_) values = norm.forward(graphs, dense.forward(graphs, values));
    return last_->forward(graphs, values);
  }

  Input embedding() const { return (layers_.empty() ? *last_ : layers_[0].dense).input(); }

  // Returns the gradient of its input.
  const float* backward(const Pass& pass, const float* given) const {
    last_->backward(pass, given, {gradient_.data()});
    for (const auto& [dense, norm] : std::views::reverse(layers_)) {
      norm.backward(pass, gradient_.data(), inner_gradient_.data());
      dense.backward(pass, inner_gradient_.data(), {gradient_.data()});
    }
    return gradient_.data();
  }

 private:
  struct Layer {
    Dense dense;
    NormLayer norm;
  };

  std::vector<Layer> layers_;
  std::optional<Dense> last_;
  Buffer<float> gradient_, inner_gradient_;
};

class Compt final : public Network {
 public:
  explicit Compt(Planner& planner)
      : width_(planner.config.size.width), bonds_(planner, true, 1), input_(planner) {
    ParameterLayout& parameters = planner.parameters;
    parameters.set_stage(1);
    const Parameter bond_weight = parameters.add_transposed("bonds.weight", width_, kComptBondFlags,
                                                            Start::glorot(kComptBondFlags, width_));
    parameters.add("bonds.bias", {width_}, Start::linear(kComptBondFlags));
    parameters.mark_layerwise(bond_weight);
    for (int index = 0; index < planner.config.size.layers; ++index) {
      blocks_.emplace_back(planner, bonds_.planner(), "blocks." + std::to_string(index), bond_weight);
      parameters.set_stage(index + 2);
    }
    readout_.emplace(planner);
    parameters.set_stage(head_stage());
    head_.emplace(head_planner(planner));
    flags_ = planner.single("flags", bonds_.planner().node_matrix(kComptBondFlags));
    width_count_ = planner.own<int32_t>(1);
    state_gradient_ = planner.gradient("of state", planner.node_matrix(width_));
    if (planner.limits.resumes) held_ = planner.single("held", planner.node_matrix(width_));
  }

  void reset(Backend& backend) const override { backend.upload(width_count_.data(), &width_, sizeof width_); }

  Input forward(const Pass& pass) override {
    return head_->forward(over_graphs(pass), run_up_to(pass, head_stage()));
  }

  std::vector<Input> embeddings() const override { return {head_->embedding()}; }

  void backward(const Pass& pass, const float* given) const override {
    const float* pooled = head_->backward(pass, given);
    if (pass.jitter) return;
    readout_->backward(pass, pooled, state_gradient_.data());
    for (const ComptBlock& block : std::views::reverse(blocks_)) block.backward(pass, state_gradient_.data());
    input_.backward(pass, state_gradient_.data());
  }

  void hold(const Pass& pass, int stage) override {
    const Rows rows = stage == head_stage() ? pass.batch.label_rows : pass.nodes();
    pass.backend.blend(
        {.rows = rows, .width = width_, .first = run_up_to(pass, stage), .output = {held_.data()}});
  }

  Workload workload(const ModelConfig& config, const BatchLimits& batch) const override {
    return {.nodes = std::max({batch.nodes, batch.edge_rows(batch.nodes), width_}),
            .width = std::max({2 * kGates * width_, kComptAtomWidth, config.outputs}),
            .heads = config.size.heads,
            .recurrent_width = width_};
  }

 private:
  int head_stage() const { return static_cast<int>(blocks_.size()) + 2; }

  // From the pass's first stage.
  Input run_up_to(const Pass& pass, int end) {
    Input state = pass.first_stage == 0 ? input_.forward(pass) : Input{held_.data()};
    pass.backend.describe_bonds(
        {pass.batch.graphs, pass.batch.edges, 0, kComptBondFlags, nullptr, flags_.data()});
    const BondInputs bonds{bonds_.enter(pass), {flags_.data()}, {width_, width_count_.data()}};
    for (int stage = std::max(1, pass.first_stage); stage < end; ++stage)
      state = stage <= std::ssize(blocks_) ? blocks_[stage - 1].forward(pass, bonds, state)
                                           : readout_->forward(pass, state);
    return state;
  }

  int32_t width_;
  RowSpace bonds_;
  ComptInput input_;
  std::vector<ComptBlock> blocks_;
  std::optional<ComptReadout> readout_;
  std::optional<ComptHead> head_;
  Buffer<float> flags_, state_gradient_, held_;
  Buffer<int32_t> width_count_;
};

}  // namespace

std::unique_ptr<Network> make_compt(Planner& planner) { return std::make_unique<Compt>(planner); }

}  // namespace graft
