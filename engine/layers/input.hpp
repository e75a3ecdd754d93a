// The first state: the layer norm of the summed embeddings, features and positional encodings.
#pragma once

#include <vector>

#include "engine/layers/dense.hpp"

namespace graft {

class InputLayer {
 public:
  explicit InputLayer(Planner& planner);

  Input forward(const Pass& pass);
  void backward(const Pass& pass, const float* given) const;

 private:
  struct Projection {
    Input BatchView::* features;
    Dense dense;
  };

  Input after_dropout(const Pass& pass, Input dense) const;
  Embedding embedding(const Pass& pass) const;
  SparseProjection sparse_projection(const Pass& pass) const;

  int width_, real_columns_;
  DropoutSite feature_dropout_;
  Buffer<float> result_, dropped_features_;
  Parameter table_;  // the features' and the degrees' tables, which lie end to end and act as one
  Parameter sparse_table_;
  std::vector<Projection> projections_;
  EpilogueLayer norm_;
  std::optional<JitterSite> site_;
};

}  // namespace graft
