#include "engine/backbones/compt_readout.hpp"

namespace graft {
namespace {

constexpr int kDirections = 2;

}  // namespace

ComptReadout::ComptReadout(Planner& planner)
    : width_(planner.config.size.width),
      norm_(planner, "readout.norm", "normed"),
      opening_(planner, planner.limits.batch.nodes, width_,
               {"readout.start.bias", Start::linear(width_), Activation::mish}),
      gates_(compt_dense(planner, "gates",
                         {.name = "readout.gru.gates",
                          .inputs = width_,
                          .outputs = kDirections * kGates * width_,
                          .start = Start::glorot(width_, kGates * width_)})),
      weight_(planner.parameters.add("readout.gru.hidden.weight",
                                     {int64_t{width_} * kDirections * kGates, width_},
                                     Start::glorot(width_, kGates * width_))),
      bias_(planner.parameters.add("readout.gru.hidden.bias", {int64_t{width_} * kDirections * kGates},
                                   Start::linear(width_))),
      merge_(compt_dense(planner, "ffn",
                         {.name = "readout.merge",
                          .inputs = kDirections * width_,
                          .outputs = width_,
                          .activation = Activation::mish})) {
  const int64_t atoms = planner.node_matrix(width_), graphs = int64_t{planner.limits.batch.graphs} * width_;
  opened_ = planner.result("out", atoms);
  start_ = planner.result("start", graphs);
  states_ = planner.result("states", kDirections * atoms);
  saved_gates_ = planner.saved(atoms * kDirections * kSavedGates);
  pooled_ = planner.result("pooled", graphs);
  gradients_ = {planner.gradient("of branch", atoms),
                planner.gradient("of states", kDirections * atoms),
                planner.gradient("of gates", atoms * kDirections * kGates),
                planner.gradient("of starts", graphs, kDirections),
                planner.gradient("of hidden", kGates * atoms, kDirections),
                planner.gradient("earlier states", atoms, kDirections)};
}

Input ComptReadout::forward(const Pass& pass, Input state) {
  const PackedGraphs& graphs = pass.batch.graphs;
  const Input normed = norm_.forward(pass, state);
  opening_.forward_to(pass, normed, opened_.replicas());
  to_start_ = {graphs, pass.replicas, width_, Pool::max, opened_.replicas(), start_.replicas()};
  pass.backend.pool(to_start_);
  recurrence_ = {graphs,
                 pass.replicas,
                 width_,
                 gates_.forward(pass, normed),
                 pass.weight(weight_),
                 pass.weight(bias_),
                 to_start_.output,
                 states_.replicas(),
                 pass.saved(saved_gates_)};
  pass.backend.recur(recurrence_);
  to_mean_ = {graphs,
              pass.replicas,
              width_,
              Pool::mean,
              merge_.forward(pass, recurrence_.output),
              pooled_.replicas()};
  pass.backend.pool(to_mean_);
  return to_mean_.output;
}

// From the gradient of the states to those of the gates and, in the first of `starts`, the start.
void ComptReadout::recurrence_backward(const Pass& pass) const {
  const Output starts = gradients_.starts.replicas(), hidden = gradients_.hidden.replicas(),
               earlier = gradients_.earlier_states.replicas();
  pass.backend.recur_backward(recurrence_,
                              {gradients_.states.data(), gradients_.gates.data(), starts, hidden, earlier});
  for (int direction = 0; direction < kDirections; ++direction) {
    const int64_t first_row = int64_t{direction} * kGates * width_;
    const Parameter weight{weight_.offset + first_row * width_}, bias{bias_.offset + first_row};
    pass.backend.linear_backward(
        {pass.nodes(),
         1,
         width_,
         kGates * width_,
         {earlier[direction]},
         pass.weight(weight),
         false,
         {.bias = pass.weight(bias)},
         {},
         pass.precision},
        {{.output = hidden[direction], .bias = pass.gradient(bias)}, pass.gradient(weight)});
  }
  pass.backend.blend({pass.batch.label_rows, 1, width_, 1, {starts[0]}, 1, {starts[1]}, {starts[0]}});
}

void ComptReadout::backward(const Pass& pass, const float* given, float* state_gradient) const {
  float* atoms = gradients_.atoms.data();
  pass.backend.pool_backward(to_mean_, given, atoms);
  merge_.backward(pass, atoms, {gradients_.states.data()});
  recurrence_backward(pass);
  pass.backend.pool_backward(to_start_, gradients_.starts.data(), atoms);
  pass.backend.blend(
      {.rows = pass.nodes(), .width = width_, .first = {opening_.backward(pass, atoms)}, .output = {atoms}});
  gates_.backward(pass, gradients_.gates.data(), {atoms, true});
  norm_.backward(pass, atoms, state_gradient);
}

}  // namespace graft
