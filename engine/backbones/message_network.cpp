#include "engine/backbones/message_network.hpp"

namespace graft {

MessageNetwork::MessageNetwork(Planner& planner, const std::string& name, Route route)
    : width_(planner.config.size.width),
      route_(route),
      sums_gradient_(planner.gradient("sums", planner.node_matrix(width_))) {
  const int64_t size = planner.node_matrix(width_);
  const Parameter weight =
      planner.parameters.add(name + ".weight", {width_, width_}, Start::normal_glorot(width_, width_));
  for (int step = 0; step < DepthDraws{.depth = planner.config.size.layers}.steps(); ++step) {
    steps_.push_back(
        {Dense(planner, {.inputs = width_,
                         .outputs = width_,
                         .result = planner.passing(step % 2 == 0 ? "even step" : "odd step", size),
                         .adds_to_result = true,
                         .bias = false,
                         .activation = Activation::relu,
                         .dropout = planner.dropout.gnn,
                         .weight = weight}),
         planner.result("sums", size)});
  }
}

EitherInput MessageNetwork::forward(const Pass& pass, Input first, const int32_t* counts) {
  constexpr size_t kSkippedInEvaluation = 2;
  rows_ = pass.nodes();
  first_step_ = pass.state ? 0 : kSkippedInEvaluation;
  EitherInput state{first, first};
  for (size_t index = first_step_; index < steps_.size(); ++index) {
    auto& [dense, sums, messages] = steps_[index];
    Pass step = pass;
    step.batch.graphs.nodes.count = counts + index;
    messages = {pass.batch.graphs, step.nodes(),  rows_, pass.replicas, width_, route_, state,
                sums.replicas(),   dense.result()};
    pass.backend.pass_messages(messages);
    state = {dense.forward(step, messages.sums), first, counts + index};
  }
  return state;
}

void MessageNetwork::backward(const Pass& pass, float* given, float* first_gradient) const {
  for (size_t index = steps_.size(); index-- > first_step_;) {
    const float* inner = steps_[index].dense.backward(pass, given, {.input = sums_gradient_.data()});
    pass.backend.pass_messages_backward(steps_[index].messages,
                                        {sums_gradient_.data(), given, inner, first_gradient});
  }
  pass.backend.blend({rows_, 1, width_, 1, {first_gradient}, 1, {given}, {first_gradient}});
}

}  // namespace graft
