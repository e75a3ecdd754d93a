// An operation on a caller's stream. One that draws is preceded by a one-thread kernel, which puts its step
// and probe size into the workspace: a copy from the host could not be captured.
#include "kernels/lone_operations.hpp"

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/operations.hpp"

namespace graft {
namespace cuda {
namespace {

__global__ void __launch_bounds__(1)
    place_state_kernel(StepState state, const uint32_t* step_offset, StepState* place) {
  if (step_offset) state.step += *step_offset;
  *place = state;
}

template <typename Drawing>
Drawing with_placed_state(Queue queue, const WithState<Drawing>& op) {
  auto* place = queue.take<StepState>(1);
  launch(queue.stream, place_state_kernel, {dim3(1), dim3(1)}, op.state, op.step_offset, place);
  Drawing placed = op;
  placed.random.state = place;
  return placed;
}

}  // namespace
}  // namespace cuda

size_t cuda_workspace(const LoneOperation& operation) {
  return std::visit(
      Overloaded{[](const Aggregation&) { return size_t{0}; },
                 [](const Distances& op) {
                   return cuda::shortest_paths_scratch({.largest_graph = op.graphs.largest_graph});
                 },
                 [](const Attention&) { return size_t{0}; },
                 [](const AttentionBackward& op) { return cuda::attention_scratch(workload_of(op)); },
                 [](const Perturbation&) { return cuda::scratch_for<StepState>(1); },
                 [](const GradientEstimate&) { return cuda::scratch_for<StepState>(1); }},
      operation);
}

void run_on_cuda(const LoneOperation& operation, CUstream_st* stream, std::byte* workspace) {
  const cuda::Queue queue{stream, workspace, cuda_workspace(operation)};
  std::visit(
      Overloaded{[&](const Aggregation& op) { cuda::aggregate(queue, op); },
                 [&](const AggregationBackward& op) { cuda::aggregate_backward(queue, op, op.gradients); },
                 [&](const Distances& op) { cuda::shortest_paths(queue, op.graphs, op.distance); },
                 [&](const Attention& op) { cuda::attend(queue, op); },
                 [&](const AttentionBackward& op) { cuda::attend_backward(queue, op, op.gradients); },
                 [&](const WithState<Perturbation>& op) {
                   cuda::perturb(queue, cuda::with_placed_state(queue, op));
                 },
                 [&](const WithState<GradientEstimate>& op) {
                   cuda::estimate_gradient(queue, cuda::with_placed_state(queue, op));
                 }},
      operation);
}

}  // namespace graft
