#include "engine/backbones/parts.hpp"

namespace graft {

RowSpace::RowSpace(const Planner& atoms, bool of_bonds, int copies)
    : planner_(atoms), of_bonds_(of_bonds), copies_(copies) {
  BatchLimits& batch = planner_.limits.batch;
  batch.nodes = copies * (of_bonds ? batch.edge_rows(batch.nodes) : batch.nodes);
  planner_.limits.probes = false;  // the model draws dropout ahead only for its nodes
  count_ = planner_.own<int32_t>(1);
  row_graph_ = planner_.own<int32_t>(batch.nodes);
}

Pass RowSpace::enter(const Pass& atoms) const {
  if (!of_bonds_ && copies_ == 1) return atoms;
  const Rows rows = of_bonds_ ? atoms.batch.edges : atoms.nodes();
  atoms.backend.number_rows({atoms.batch.graphs, rows, of_bonds_, copies_, count_.data(), row_graph_.data()});
  Pass pass = atoms;
  pass.batch.graphs.nodes = {rows.capacity * copies_, count_.data()};
  pass.batch.graphs.node_graph = row_graph_.data();
  return pass;
}

Planner head_planner(const Planner& atoms) {
  Planner planner = atoms;
  PassLimits& limits = planner.limits;
  limits.batch.nodes = limits.batch.graphs;
  limits.backward = limits.backward || limits.layerwise;
  limits.layerwise = limits.probes = false;
  return planner;
}

Pass over_graphs(Pass pass) {
  pass.batch.graphs.nodes = pass.batch.graphs.graphs;
  return pass;
}

void LoneDropout::forward(const Pass& pass, Output values) {
  op_ = {pass.nodes(), pass.replicas, width_, values, {.dropout = pass.dropout(site_)}, values};
  if (op_.epilogue.dropout.rate > 0) pass.backend.finish(op_);
}

// Dropout is its own transpose.
void LoneDropout::backward(const Pass& pass, float* gradient) const {
  if (op_.epilogue.dropout.rate > 0)
    pass.backend.finish({op_.rows, 1, width_, {gradient}, op_.epilogue, {gradient}});
}

}  // namespace graft
