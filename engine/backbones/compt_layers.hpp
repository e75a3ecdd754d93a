// CoMPT's norm, its dense layers, and its keys.
#pragma once

#include "engine/backbones/parts.hpp"

namespace graft {

// With Xavier-uniform weights. Results of one role may share a buffer.
Dense compt_dense(Planner& planner, const std::string& role, DenseSpec spec);

// One use of a norm. Its copies share the weights.
class NormLayer {
 public:
  NormLayer(Planner& planner, const std::string& name, const std::string& role);
  NormLayer(Planner& planner, const NormLayer& sharing, const std::string& role);

  Parameter first_parameter() const { return gain_; }

  Input forward(const Pass& pass, Input input, Input first_term = {}, Input second_term = {});
  void backward(const Pass& pass, const float* given, float* input_gradient) const;

 private:
  void plan_buffers(Planner& planner, const std::string& role);

  Parameter gain_, shift_;
  Buffer<float> result_;
  Buffer<NormMoments> saved_moments_;
  Normalisation op_;
};

// What every block's keys start from.
struct BondInputs {
  Pass pass;  // over the bonds
  Input flags;
  Rows width;  // as a count of rows
};

// A block's key for each bond. A bond has few features, so the block's weight is first multiplied by the
// bonds' own. Both biases shift all of an atom's scores alike, and so take no part.
class BondKeys {
 public:
  BondKeys(Planner& bonds, const std::string& name, Parameter bond_weight);

  Input forward(const BondInputs& bonds);
  // Not within Backend::defer_sums, since it reads the gradient of a product of weights.
  void backward(const Pass& pass, const float* given) const;

 private:
  int width_;
  Parameter bond_weight_, weight_;
  std::optional<JitterSite> site_;
  Buffer<float> table_, table_gradient_, keys_;
  Linear to_table_, to_keys_;
};

}  // namespace graft
