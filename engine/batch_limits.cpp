#include "engine/batch_limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "data/input_error.hpp"

namespace graft {
namespace {

constexpr int64_t kMaxBatchItems = 1 << 24;        // nodes, and edges
constexpr int64_t kPairsBeforeDividing = 1 << 26;  // 0.87 GB with proximities
// Sampled neighbourhoods could be complete graphs, but seldom average more edges a node than this.
constexpr int64_t kPlannedDegree = 64;

struct Sizes {
  int64_t nodes = 0, edges = 0, links = 0, pairs = 0;
};

Sizes sum_of_largest(const GraphSet& graphs, int count) {
  const auto sum = [&](const auto& measure) {
    std::vector<int64_t> sizes(graphs.size());
    for (int graph = 0; graph < graphs.size(); ++graph) sizes[graph] = measure(graphs[graph]);
    std::ranges::nth_element(sizes, sizes.begin() + count, std::greater());
    return std::accumulate(sizes.begin(), sizes.begin() + count, int64_t{0});
  };
  return {sum(std::mem_fn(&GraphView::nodes)), sum(std::mem_fn(&GraphView::edges)),
          sum([](const GraphView& graph) { return std::ssize(graph.undirected.neighbours); }),
          sum([](const GraphView& graph) { return int64_t{graph.nodes} * graph.nodes; })};
}

double most_edges_per_node(const GraphSet& graphs) {
  double most = 0;
  for (int graph = 0; graph < graphs.size(); ++graph)
    most = std::max(most, graphs[graph].edges() / static_cast<double>(graphs[graph].nodes));
  return most;
}

Sizes largest_neighbourhood(const Sampling& sampling, const GraphView& graph) {
  const int64_t nodes = most_nodes(sampling, graph), complete = nodes * (nodes - 1);
  return {nodes, std::min<int64_t>(complete, graph.edges()),
          std::min(complete, std::ssize(graph.undirected.neighbours)), nodes * nodes};
}

Sizes planned_neighbourhoods(const Sizes& one, int count) {
  const auto edges = [&](int64_t most) {
    return std::max(most, count * std::min(most, kPlannedDegree * one.nodes));
  };
  return {count * one.nodes, edges(one.edges), edges(one.links), count * one.pairs};
}

void check_one(const Sizes& one, const ModelConfig& config, const GraphSet& graphs, BatchSize size) {
  const bool samples = config.readout == Readout::root;
  const char* way_out = samples              ? "; lower --depth or --fanout"
                        : graphs.size() == 1 ? "; train on sampled neighbourhoods, without --full-batch"
                                             : "";
  if (std::max(one.nodes, one.links) > kMaxBatchItems) {
    throw InputError(
        fmt::format("a {} {} nodes and {} edges, counted both ways, and the limit is {} of each{}",
                    samples ? "neighbourhood could have" : "graph has up to", one.nodes, one.links,
                    kMaxBatchItems, way_out));
  }
  if (size.divisible && !config.plain && one.nodes > kMaxAttendedNodes) {
    throw InputError(
        fmt::format("a graph has {} nodes, and the limit under attention is {}{}; a plain GNN, "
                    "such as --model gcn, takes larger ones",
                    one.nodes, kMaxAttendedNodes, way_out));
  }
}

}  // namespace

BatchLimits batch_limits(const ModelConfig& config, const GraphSet& graphs, BatchSize size) {
  const bool samples = config.readout == Readout::root;
  if (samples && graphs.size() != 1)
    throw InputError(fmt::format("the model samples from one graph, and the data has {}", graphs.size()));
  const int count = std::min(size.examples, samples ? graphs[0].nodes : graphs.size());
  const Sizes one = samples ? largest_neighbourhood(config.sampling, graphs[0])
                            : sum_of_largest(graphs, std::min(count, 1));
  check_one(one, config, graphs, size);
  Sizes all = samples ? planned_neighbourhoods(one, count) : sum_of_largest(graphs, count);
  if (samples || size.divisible) {
    all = {std::min(all.nodes, kMaxBatchItems), std::min(all.edges, kMaxBatchItems),
           std::min(all.links, kMaxBatchItems),
           std::min(all.pairs, std::max(one.pairs, kPairsBeforeDividing))};
  } else if (std::max(all.nodes, all.links) > kMaxBatchItems) {
    throw InputError(
        fmt::format("a batch of {} graphs could hold {} nodes and {} edges, and the limit is {} of each; "
                    "use a smaller batch",
                    count, all.nodes, all.links, kMaxBatchItems));
  }
  return {.graphs = count,
          .nodes = node_capacity(static_cast<int>(all.nodes)),
          .edges = static_cast<int>(all.edges),
          .undirected_entries = static_cast<int>(all.links),
          .largest_graph = static_cast<int>(one.nodes),
          .pairs = config.plain ? 0 : all.pairs,
          .edges_per_node = config.backbone == Backbone::transformer ? 0 : most_edges_per_node(graphs)};
}

int node_capacity(int nodes) {
  const int step = std::max(16, static_cast<int>(std::bit_floor(static_cast<unsigned>(nodes))) / 8);
  return (nodes + step - 1) / step * step;
}

}  // namespace graft
