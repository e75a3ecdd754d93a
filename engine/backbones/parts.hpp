// What GROVER and CoMPT are built from, beside the Transformer's layers.
#pragma once

#include "engine/layers/dense.hpp"

namespace graft {

// Matrices with some rows for each atom or each bond. Layers take those rows for their nodes.
class RowSpace {
 public:
  RowSpace(const Planner& atoms, bool of_bonds, int copies);

  Planner& planner() { return planner_; }
  Pass enter(const Pass& atoms) const;

 private:
  Planner planner_;
  bool of_bonds_;
  int copies_;
  Buffer<int32_t> count_, row_graph_;
};

// For a head, whose gradient is exact even in a layerwise pass, and whose rows are graphs.
Planner head_planner(const Planner& atoms);
Pass over_graphs(Pass pass);

// Dropout where no epilogue can take it: after a norm or a pooling.
class LoneDropout {
 public:
  LoneDropout(Planner& planner, int width, double rate) : width_(width), site_(planner.dropout_site(rate)) {}

  // Both in place.
  void forward(const Pass& pass, Output values);
  void backward(const Pass& pass, float* gradient) const;

 private:
  int width_;
  DropoutSite site_;
  Finish op_;
};

}  // namespace graft
