#include "kernels/lone_operations.hpp"

#include "kernels/cpu/operations.hpp"

namespace graft {
namespace {

cpu::ScratchSize scratch_of(const LoneOperation& operation) {
  return std::visit(
      []<typename Op>(const Op& op) -> cpu::ScratchSize {
        if constexpr (std::is_base_of_v<Attention, Op>) return cpu::attention_scratch(workload_of(op));
        if constexpr (std::is_same_v<Distances, Op>)
          return cpu::shortest_paths_scratch({.largest_graph = op.graphs.largest_graph});
        return {};
      },
      operation);
}

void supply_pointers(auto& op) { op.graphs.graphs.count = &op.graphs.graphs.capacity; }

template <typename Drawing>
void supply_pointers(WithState<Drawing>& op) {
  if (op.step_offset) op.state.step += *op.step_offset;
  op.random.state = &op.state;
}

}  // namespace

size_t cpu_workspace(const LoneOperation& operation, int threads) {
  return cpu::Team(threads).bytes(scratch_of(operation));
}

void run_on_cpu(LoneOperation operation, int threads, std::byte* workspace) {
  cpu::CpuBackend backend(threads, workspace, scratch_of(operation));
  std::visit([](auto& op) { supply_pointers(op); }, operation);
  std::visit(Overloaded{[&](const Aggregation& op) { backend.aggregate(op); },
                        [&](const AggregationBackward& op) { backend.aggregate_backward(op, op.gradients); },
                        [&](const Distances& op) { backend.shortest_paths(op.graphs, op.distance); },
                        [&](const Attention& op) { backend.attend(op); },
                        [&](const AttentionBackward& op) { backend.attend_backward(op, op.gradients); },
                        [&](const Perturbation& op) { backend.perturb(op); },
                        [&](const GradientEstimate& op) { backend.estimate_gradient(op); }},
             operation);
}

}  // namespace graft
