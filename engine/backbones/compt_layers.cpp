#include "engine/backbones/compt_layers.hpp"

#include <cmath>

#include "data/molecule_features.hpp"

namespace graft {

Dense compt_dense(Planner& planner, const std::string& role, DenseSpec spec) {
  spec.result = planner.result(role, planner.node_matrix(spec.outputs));
  if (!spec.start) spec.start = Start::glorot(spec.inputs, spec.outputs);
  return {planner, spec};
}

NormLayer::NormLayer(Planner& planner, const std::string& name, const std::string& role)
    : op_{.width = planner.config.size.width, .kind = planner.config.compt.norm} {
  const bool by_column = op_.kind == Norm::layer;
  gain_ = planner.parameters.add(name + ".weight", {by_column ? op_.width : 1},
                                 Start::constant(by_column ? 1 : std::sqrt(op_.width)));
  if (by_column) shift_ = planner.parameters.add(name + ".bias", {op_.width}, Start::constant(0));
  plan_buffers(planner, role);
}

NormLayer::NormLayer(Planner& planner, const NormLayer& sharing, const std::string& role)
    : NormLayer(sharing) {
  plan_buffers(planner, role);
}

void NormLayer::plan_buffers(Planner& planner, const std::string& role) {
  result_ = planner.result(role, planner.node_matrix(op_.width));
  saved_moments_ = planner.saved<NormMoments>(planner.node_matrix(1));
}

Input NormLayer::forward(const Pass& pass, Input input, Input first_term, Input second_term) {
  op_ = {pass.nodes(),
         pass.replicas,
         op_.width,
         op_.kind,
         input,
         pass.weight(gain_),
         pass.weight(shift_),
         first_term,
         second_term,
         result_.replicas(),
         pass.saved(saved_moments_)};
  pass.backend.normalise(op_);
  return op_.output;
}

void NormLayer::backward(const Pass& pass, const float* given, float* input_gradient) const {
  pass.backend.normalise_backward(op_, {given, input_gradient, pass.gradient(gain_), pass.gradient(shift_)});
}

BondKeys::BondKeys(Planner& bonds, const std::string& name, Parameter bond_weight)
    : width_(bonds.config.size.width),
      bond_weight_(bond_weight),
      weight_(bonds.parameters.add(name + ".weight", {width_, width_}, Start::glorot(width_, width_))),
      table_(bonds.result("key table", int64_t{width_} * kComptBondFlags)),
      table_gradient_(bonds.gradient_in_layer("key table", int64_t{width_} * kComptBondFlags)),
      keys_(bonds.result("keys", bonds.node_matrix(width_))) {
  bonds.parameters.add(name + ".bias", {width_}, Start::linear(width_));
  bonds.parameters.mark_layerwise(weight_);
  site_.emplace(bonds, width_, weight_).include(bond_weight, int64_t{width_} * kComptBondFlags);
}

Input BondKeys::forward(const BondInputs& bonds) {
  const Pass& pass = bonds.pass;
  to_table_ = {bonds.width,
               pass.replicas,
               width_,
               kComptBondFlags,
               pass.weight(weight_),
               pass.weight(bond_weight_),
               false,
               {},
               table_.replicas()};
  to_keys_ = {pass.nodes(), pass.replicas,   kComptBondFlags, width_, bonds.flags, to_table_.output, false,
              {},           keys_.replicas()};
  pass.backend.linear(to_table_);
  pass.backend.linear(to_keys_);
  if (const float* estimate = site_->visit(pass, to_keys_.output)) backward(pass, estimate);
  return to_keys_.output;
}

void BondKeys::backward(const Pass& pass, const float* given) const {
  float* table = table_gradient_.data();
  pass.backend.zero(table, sizeof(float) * width_ * kComptBondFlags);
  pass.backend.linear_backward(to_keys_, {{given}, table});
  pass.backend.linear_backward(to_table_,
                               {{table}, pass.gradient(bond_weight_), pass.gradient(weight_), true});
}

}  // namespace graft
