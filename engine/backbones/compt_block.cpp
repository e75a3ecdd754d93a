#include "engine/backbones/compt_block.hpp"

#include <cmath>

namespace graft {
namespace {

constexpr double kFirstDecay = 0.1;

Dense block_dense(Planner& planner, const std::string& block, const std::string& role,
                  Activation activation = Activation::none) {
  const int width = planner.config.size.width;
  return compt_dense(planner, role,
                     {.name = block + "." + role,
                      .inputs = width,
                      .outputs = width,
                      .activation = activation,
                      .dropout = activation == Activation::none ? 0 : planner.dropout.ffn});
}

}  // namespace

ComptBlock::ComptBlock(Planner& atoms, Planner& bonds, const std::string& name, Parameter bond_weight)
    : width_(atoms.config.size.width),
      first_norm_(atoms, name + ".norm", "normed"),
      attended_norm_(atoms, first_norm_, "summed"),
      last_norm_(atoms, first_norm_, "state"),
      decay_(atoms.parameters.add(name + ".decay", {1}, Start::constant(kFirstDecay))),
      query_(block_dense(atoms, name, "query")),
      keys_(bonds, name + ".key", bond_weight),
      value_(block_dense(atoms, name, "value")),
      out_(block_dense(atoms, name, "out", Activation::mish)),
      ffn_(block_dense(atoms, name, "ffn", Activation::mish)),
      attended_(atoms.result("attended", atoms.node_matrix(width_))),
      saved_shares_(bonds.saved(bonds.node_matrix(atoms.config.size.heads))),
      saved_atoms_(atoms.saved<AtomWeights>(atoms.node_matrix(atoms.config.size.heads))),
      attention_{.heads = atoms.config.size.heads,
                 .head_width = atoms.config.size.head_width,
                 // The bonds' embedding is multiplied by the root of the width, and scores divided by that of
                 // a head's.
                 .scale = std::sqrt(static_cast<float>(atoms.config.size.heads)),
                 .kernel = atoms.config.compt.kernel} {
  const auto gradient = [&](const std::string& role) {
    return atoms.gradient("of " + role, atoms.node_matrix(width_));
  };
  gradients_ = {gradient("a"),     gradient("branch"), gradient("attended"),
                gradient("query"), gradient("value"),  bonds.gradient("of keys", bonds.node_matrix(width_))};
}

Input ComptBlock::forward(const Pass& pass, const BondInputs& bonds, Input state) {
  const Input normed = first_norm_.forward(pass, state);
  attention_ = {pass.batch.graphs,
                pass.batch.edges,
                pass.replicas,
                attention_.heads,
                attention_.head_width,
                attention_.scale,
                attention_.kernel,
                pass.batch.pairs.distance,
                query_.forward(pass, normed),
                value_.forward(pass, normed),
                keys_.forward(bonds),
                pass.weight(decay_),
                attended_.replicas(),
                pass.saved(saved_atoms_),
                pass.saved(saved_shares_)};
  pass.backend.attend_bonds(attention_);
  const Input summed = attended_norm_.forward(pass, out_.forward(pass, attention_.output), normed);
  return last_norm_.forward(pass, ffn_.forward(pass, summed), normed, summed);
}

void ComptBlock::backward(const Pass& pass, float* gradient) const {
  float *sum = gradients_.sum.data(), *branch = gradients_.branch.data();
  last_norm_.backward(pass, gradient, branch);
  pass.backend.blend({.rows = pass.nodes(), .width = width_, .first = {gradient}, .output = {sum}});
  ffn_.backward(pass, branch, {sum, true});
  attended_norm_.backward(pass, sum, branch);
  out_.backward(pass, branch, {gradients_.attended.data()});
  pass.backend.attend_bonds_backward(
      attention_, {gradients_.attended.data(), gradients_.query.data(), gradients_.value.data(),
                   gradients_.keys.data(), pass.gradient(decay_)});
  keys_.backward(pass, gradients_.keys.data());
  // From here `sum` is the gradient of n.
  pass.backend.blend({pass.nodes(), 1, width_, 1, {sum}, 1, {gradient}, {sum}});
  query_.backward(pass, gradients_.query.data(), {sum, true});
  value_.backward(pass, gradients_.value.data(), {sum, true});
  first_norm_.backward(pass, sum, gradient);
}

}  // namespace graft
