// The operations that the library offers by themselves: on a caller's workspace and stream, with no Backend.
// Their graphs have no tails, and no `graphs.count`.
#pragma once

#include <variant>

#include "kernels/backend.hpp"

struct CUstream_st;

namespace graft {

struct Distances {
  PackedGraphs graphs;
  uint8_t* distance = nullptr;
};

template <typename Forward, typename Gradients>
struct Backward : Forward {
  Gradients gradients;
};
using AggregationBackward = Backward<Aggregation, AggregationGradients>;
using AttentionBackward = Backward<Attention, AttentionGradients>;

// In place of its `random.state`, which must lie in the device's memory.
template <typename Drawing>
struct WithState : Drawing {
  StepState state;
  const uint32_t* step_offset = nullptr;  // optional
};

using LoneOperation = std::variant<Aggregation, AggregationBackward, Distances, Attention, AttentionBackward,
                                   WithState<Perturbation>, WithState<GradientEstimate>>;

template <typename... Visitors>
struct Overloaded : Visitors... {
  using Visitors::operator()...;
};
template <typename... Visitors>
Overloaded(Visitors...) -> Overloaded<Visitors...>;

inline Workload workload_of(const Attention& op) {
  return {.nodes = op.graphs.nodes.capacity,
          .largest_graph = op.graphs.largest_graph,
          .heads = op.heads,
          .head_width = op.head_width};
}

inline constexpr size_t kWorkspaceAlignment = 256;

size_t cpu_workspace(const LoneOperation& operation, int threads);
void run_on_cpu(LoneOperation operation, int threads, std::byte* workspace);

// In a build without CUDA, these throw std::runtime_error.
size_t cuda_workspace(const LoneOperation& operation);
void run_on_cuda(const LoneOperation& operation, CUstream_st* stream, std::byte* workspace);

}  // namespace graft
