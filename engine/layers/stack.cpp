#include "engine/layers/stack.hpp"

#include <ranges>

namespace graft {
namespace {

constexpr float kGcniiShare = 0.1F;  // of the first state in every later one

}  // namespace

BlockStack::BlockStack(Planner& planner)
    : topology_(planner.config.architecture.topology()), width_(planner.config.size.width) {
  const int64_t size = planner.node_matrix(width_);
  planner.parameters.set_stage(1);
  const BiasTables tables(planner);
  for (int depth = 0; depth < planner.config.size.layers; ++depth) {
    planner.parameters.set_stage(depth + 1);
    blocks_.push_back(make_block(planner, depth, tables));
    if (topology_ == Topology::residual && depth > 0)
      summed_inputs_.push_back(planner.result("summed", size));
  }
  planner.parameters.set_stage(depth() + 1);
  if (topology_ == Topology::jk) {
    best_ = planner.result("best", size);
    saved_winners_ = planner.saved<uint8_t>(size);
  }
  if (topology_ != Topology::vanilla) held_gradients_[0] = planner.gradient("held", size);
  if (topology_ == Topology::residual) held_gradients_[1] = planner.gradient("held too", size);
}

void BlockStack::blend(const Pass& pass, float first_weight, Input first, float second_weight, Input second,
                       Output result) const {
  pass.backend.blend(
      {pass.nodes(), pass.replicas, width_, first_weight, first, second_weight, second, result});
}

Maximum BlockStack::maximum(const Pass& pass, int depth, Input state) const {
  return {pass.nodes(), pass.replicas, width_, depth, state, best_.replicas(), pass.saved(saved_winners_)};
}

BlockStack::Carried BlockStack::forward(const Pass& pass, Carried carried, int begin, int end) {
  auto& [state, other] = carried;
  if (topology_ == Topology::jk && begin > 0 && begin < end) pass.backend.maximum(maximum(pass, 0, other));
  for (int depth = begin; depth < end; ++depth) {
    Input input = state;
    if (topology_ == Topology::residual && depth > 0) {
      const Output sum = summed_inputs_[depth - 1].replicas();
      blend(pass, 1, state, 1, other, sum);
      input = sum;
    }
    const Output result = blocks_[depth]->forward(pass, input);
    if (topology_ == Topology::gcnii) blend(pass, kGcniiShare, other, 1 - kGcniiShare, result, result);
    if (topology_ == Topology::residual) other = state;
    if (topology_ == Topology::jk) {
      pass.backend.maximum(maximum(pass, depth, result));
      other = best_.replicas();
    }
    state = result;
  }
  return carried;
}

void BlockStack::backward(const Pass& pass, float* gradient) const {
  if (topology_ == Topology::residual) return backward_residual(pass, gradient);
  if (topology_ == Topology::gcnii) return backward_gcnii(pass, gradient);
  if (topology_ == Topology::jk) return backward_jk(pass, gradient);
  for (const auto& block : blocks_ | std::views::reverse) block->backward(pass, gradient, gradient);
}

// A state feeds the next two blocks, so its gradient is the sum of their inputs' gradients.
void BlockStack::backward_residual(const Pass& pass, float* gradient) const {
  float *own = held_gradients_[0].data(), *later = held_gradients_[1].data();
  for (const auto& block : blocks_ | std::views::reverse) {
    block->backward(pass, gradient, own);
    blend(pass, 1, {own}, 1, {&block == &blocks_.back() ? nullptr : later}, {gradient});
    std::swap(own, later);
  }
}

void BlockStack::backward_gcnii(const Pass& pass, float* gradient) const {
  float* first = held_gradients_[0].data();
  for (const auto& block : blocks_ | std::views::reverse) {
    blend(pass, kGcniiShare, {gradient}, 1, {&block == &blocks_.back() ? nullptr : first}, {first});
    blend(pass, 1 - kGcniiShare, {gradient}, 0, {}, {gradient});
    block->backward(pass, gradient, gradient);
  }
  blend(pass, 1, {gradient}, 1, {first}, {gradient});
}

void BlockStack::backward_jk(const Pass& pass, float* gradient) const {
  float* state = held_gradients_[0].data();
  const int last = depth() - 1;
  for (int depth = last; depth >= 0; --depth) {
    pass.backend.maximum_backward(maximum(pass, depth, {}), {gradient, state, depth < last});
    blocks_[depth]->backward(pass, state, depth == 0 ? gradient : state);
  }
}

}  // namespace graft
