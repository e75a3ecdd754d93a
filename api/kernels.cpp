// Checks a public operation, and restates it as the backends take it.
#include "graft/kernels.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "engine/model_config.hpp"
#include "kernels/lone_operations.hpp"

namespace graft::kernels {
namespace {

static_assert(kFarthest == graft::kFarthest && kUnreachable == graft::kUnreachable &&
              kDistanceBiasRows == kDistanceRows);

constexpr int64_t kMostValues = std::numeric_limits<int32_t>::max();  // in one matrix
constexpr int kMostProbes = 65535, kMostThreads = 1024;

void check_range(const char* name, int64_t value, int64_t least, int64_t most) {
  if (value < least || value > most)
    throw InputError(fmt::format("{} is {}, and must be from {} to {}", name, value, least, most));
}

// Pointers may be null where only the workspace's size is asked for.
class Translation {
 public:
  Translation(bool runs, Device device) : runs_(runs), reads_arrays_(runs && device == Device::cpu) {}

  graft::Aggregation operator()(const Aggregation& op) const {
    graft::Aggregation result = shape_of(op);
    result.input = {needed("input", op.input)};
    result.output = {needed("output", op.output)};
    return result;
  }

  graft::AggregationBackward operator()(const AggregationBackward& op) const {
    graft::Aggregation forward = shape_of(op.forward);
    forward.graphs.outgoing = rows_of("outgoing.row_offsets", op.outgoing, forward.graphs);
    return {forward,
            {needed("output_gradient", op.output_gradient), needed("input_gradient", op.input_gradient)}};
  }

  Distances operator()(const ShortestPaths& op) const {
    PackedGraphs graphs = with_pairs(op.graphs);
    graphs.undirected = rows_of("edges.row_offsets", op.edges, graphs);
    return {graphs, needed("distance", op.distance)};
  }

  graft::Attention operator()(const Attention& op) const {
    const PackedGraphs graphs = with_pairs(op.graphs);
    check_range("heads", op.heads, 1, kMaxWidth);
    check_range("head_width", op.head_width, 1, kMaxHeadWidth);
    check_range("the size of qkv", int64_t{3} * op.graphs.nodes * op.heads * op.head_width, 1, kMostValues);
    check_range("mask_hops", op.mask_hops, 0, kUnreachable);
    const bool reads_distance = op.distance_bias || op.mask_hops != kUnreachable;
    // Attention only reads what ShortestPaths wrote.
    auto* distance = reads_distance ? const_cast<uint8_t*>(needed("distance", op.distance)) : nullptr;
    return {.graphs = graphs,
            .heads = op.heads,
            .head_width = op.head_width,
            .qkv = {needed("qkv", op.qkv)},
            .bias = {.pairs = {distance}, .distance_table = {op.distance_bias}, .mask_hops = op.mask_hops},
            .output = {needed("output", op.output)},
            .saved_log_sum = op.saved,
            .precision = op.half_precision ? Precision::fp16 : Precision::fp32};
  }

  graft::AttentionBackward operator()(const AttentionBackward& op) const {
    needed("saved", op.forward.saved);
    return {
        (*this)(op.forward),
        {needed("output_gradient", op.output_gradient), needed("qkv_gradient", op.qkv_gradient),
         op.forward.distance_bias ? needed("distance_bias_gradient", op.distance_bias_gradient) : nullptr}};
  }

  WithState<graft::Perturbation> operator()(const Perturbation& op) const {
    check_range("size", op.size, 1, kMostValues);
    check_range("probes", op.probes, 1, kMostProbes);
    check_range("first_probe", op.first_probe, 0, kMostValues / 2);
    return drawing(graft::Perturbation{.size = op.size,
                                       .replicas = op.probes,
                                       .first_probe = op.first_probe,
                                       .center = needed("center", op.center),
                                       .probes = {needed("output", op.output), op.size}},
                   op.directions);
  }

  WithState<graft::GradientEstimate> operator()(const GradientEstimate& op) const {
    check_range("size", op.size, 1, kMostValues);
    check_range("probes", op.probes, 2, kMostValues);
    if (op.probes % 2 != 0) throw InputError("probes must be even, since they come in pairs");
    return drawing(graft::GradientEstimate{.size = op.size,
                                           .directions = op.probes / 2,
                                           .losses = needed("losses", op.losses),
                                           .gradient = needed("gradient", op.gradient)},
                   op.directions);
  }

 private:
  template <typename T>
  T* needed(const char* name, T* pointer) const {
    if (runs_ && pointer == nullptr) throw InputError(fmt::format("{} is null", name));
    return pointer;
  }

  // Without edges, there need be no neighbours.
  Csr rows_of(const char* name, const Adjacency& edges, const PackedGraphs& graphs) const {
    needed(name, edges.row_offsets);
    if (reads_arrays_ && edges.row_offsets[graphs.nodes.capacity] > 0) needed("neighbours", edges.neighbours);
    return {edges.row_offsets, edges.neighbours};
  }

  PackedGraphs packed(const Graphs& graphs) const {
    check_range("graphs.nodes", graphs.nodes, 1, kMostValues / 2);
    check_range("graphs.count", graphs.count, 1, graphs.nodes);
    const int32_t* offsets = needed("graphs.node_offsets", graphs.node_offsets);
    return {.nodes = {graphs.nodes, offsets ? offsets + graphs.count : nullptr},
            .graphs = {graphs.count},
            .node_offsets = offsets};
  }

  PackedGraphs with_pairs(const Graphs& graphs) const {
    PackedGraphs result = packed(graphs);
    check_range("graphs.largest", graphs.largest, (graphs.nodes - 1) / graphs.count + 1, kMaxAttendedNodes);
    for (int graph = 0; reads_arrays_ && graph < graphs.count; ++graph)
      check_range("a graph's size", graphs.node_offsets[graph + 1] - graphs.node_offsets[graph], 1,
                  graphs.largest);
    result.largest_graph = graphs.largest;
    result.pair_offsets = needed("graphs.pair_offsets", graphs.pair_offsets);
    result.node_graph = needed("graphs.node_graph", graphs.node_graph);
    return result;
  }

  graft::Aggregation shape_of(const Aggregation& op) const {
    constexpr graft::Aggregator kAggregators[]{graft::Aggregator::gin, graft::Aggregator::mean,
                                               graft::Aggregator::gcn};
    PackedGraphs graphs = packed(op.graphs);
    graphs.incoming = rows_of("incoming.row_offsets", op.incoming, graphs);
    graphs.largest_graph = op.graphs.largest > 0 ? op.graphs.largest : op.graphs.nodes - op.graphs.count + 1;
    check_range("width", op.width, 1, kMaxWidth);
    check_range("the size of the input", int64_t{op.graphs.nodes} * op.width, 1, kMostValues);
    check_range("aggregator", static_cast<int>(op.aggregator), 0, std::size(kAggregators) - 1);
    return {.graphs = graphs, .width = op.width, .aggregator = kAggregators[static_cast<int>(op.aggregator)]};
  }

  template <typename Drawing>
  static WithState<Drawing> drawing(Drawing op, const Directions& directions) {
    if (!std::isnormal(directions.probe_size) || directions.probe_size < 0)
      throw InputError(fmt::format("probe_size is {}, and must be above 0", directions.probe_size));
    op.random.seed = directions.seed;
    return {op, {.step = directions.step, .probe_size = directions.probe_size}, directions.step_offset};
  }

  bool runs_, reads_arrays_;
};

LoneOperation translated(const Operation& operation, bool runs, Device device) {
  return std::visit([&](const auto& op) -> LoneOperation { return Translation(runs, device)(op); },
                    operation);
}

// With room to align it.
size_t workspace_for(const LoneOperation& operation, const Context& context) {
  const bool on_cpu = context.device == Device::cpu;
  if (on_cpu) check_range("threads", context.threads, 1, kMostThreads);
  const size_t bytes = on_cpu ? cpu_workspace(operation, context.threads) : cuda_workspace(operation);
  return bytes == 0 ? 0 : bytes + kWorkspaceAlignment - 1;
}

}  // namespace

size_t workspace_size(const Operation& operation, const Context& context) {
  return workspace_for(translated(operation, false, context.device), context);
}

void run(const Operation& operation, const Context& context) {
  const LoneOperation lone = translated(operation, true, context.device);
  const size_t bytes = workspace_for(lone, context), given = context.workspace ? context.workspace_bytes : 0;
  if (given < bytes) throw InputError(fmt::format("the workspace has {} bytes, and needs {}", given, bytes));
  auto* workspace = static_cast<std::byte*>(context.workspace);
  if (bytes > 0) workspace += -reinterpret_cast<uintptr_t>(workspace) % kWorkspaceAlignment;
  context.device == Device::cpu ? run_on_cpu(lone, context.threads, workspace)
                                : run_on_cuda(lone, context.stream, workspace);
}

}  // namespace graft::kernels
