#include "bench/suite/samples.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "data/generated_graphs.hpp"
#include "data/input_error.hpp"
#include "data/molecule_features.hpp"
#include "data/random.hpp"
#include "kernels/graph_ops.hpp"

namespace graft::bench {
namespace {

constexpr double kMedianAtoms = 22, kLogAtomsDeviation = 0.42;

void check_size(const std::string& label, int64_t nodes, int64_t edges) {
  if (std::max(nodes, edges) > kMostSampleItems)
    throw InputError(fmt::format("{}: a batch holds at most {} nodes and as many directed edges", label,
                                 kMostSampleItems));
}

Sample empty_sample(std::string label) { return {std::move(label), GraphSet(molecule_schema())}; }

std::vector<Edge> edges_of(const GraphView& graph) {
  std::vector<Edge> edges;
  for (int node = 0; node < graph.nodes; ++node)
    for (const int source : graph.incoming.row(node)) edges.push_back({source, node});
  return edges;
}

int64_t count_pairs_within(const GraphView& graph, int hops) {
  int64_t pairs = 0;
  std::vector<int> last_source(graph.nodes, -1), reached;
  for (int source = 0; source < graph.nodes; ++source) {
    reached = {source};
    last_source[source] = source;
    size_t next = 0;
    for (int level = 0; level < hops; ++level) {
      for (const size_t end = reached.size(); next < end; ++next)
        for (const int neighbour : graph.undirected.row(reached[next]))
          if (std::exchange(last_source[neighbour], source) != source) reached.push_back(neighbour);
    }
    pairs += std::ssize(reached);
  }
  return pairs;
}

}  // namespace

void Sample::add(const Graph& graph) {
  check_size(label, graphs.nodes() + graph.nodes, edges + std::ssize(graph.edges));
  graphs.add(graph);
  edges += std::ssize(graph.edges);
  pairs += int64_t{graph.nodes} * graph.nodes;
  largest_graph = std::max(largest_graph, graph.nodes);
}

int64_t Sample::pairs_within(int hops) const {
  if (hops == kNoMask) return pairs;
  int64_t within = 0;
  for (int index = 0; index < graphs.size(); ++index) within += count_pairs_within(graphs[index], hops);
  return within;
}

Sample sample_of(const std::string& name, std::span<const Graph> pool, int batch_size) {
  Sample sample = empty_sample(fmt::format("{} of {}", batch_size, name));
  std::vector<int> order(pool.size());
  std::iota(order.begin(), order.end(), 0);
  Random(0, Purpose::batch_order).shuffle(order);
  for (int i = 0; i < batch_size; ++i) sample.add(pool[order[i % order.size()]]);
  return sample;
}

Sample generated_molecules(int batch_size, int nodes) {
  Sample sample = empty_sample(nodes > 0 ? fmt::format("{} x {} nodes", batch_size, nodes)
                                         : fmt::format("{} generated", batch_size));
  Random random(0, Purpose::generated_data);
  std::vector<int> sizes(batch_size, nodes);
  if (nodes == 0) {
    for (int& size : sizes)
      size = static_cast<int>(std::ceil(kMedianAtoms * std::exp(kLogAtomsDeviation * random.normal())));
  }
  const int64_t total = std::reduce(sizes.begin(), sizes.end(), int64_t{0});
  check_size(sample.label, total, 2 * (total - batch_size));
  const GraphSet graphs = generate_graphs(sizes, molecule_schema(), Task::regression, 1, 0).graphs;
  for (int index = 0; index < batch_size; ++index) {
    const GraphView graph = graphs[index];
    sample.add({.nodes = graph.nodes,
                .node_codes = {graph.node_codes.begin(), graph.node_codes.end()},
                .edges = edges_of(graph),
                .edge_codes = {graph.edge_codes.begin(), graph.edge_codes.end()}});
  }
  return sample;
}

Sample power_law_graph(int nodes, int degree) {
  const std::string label = fmt::format("power law, {} nodes, degree {}", nodes, degree);
  check_size(label, nodes, int64_t{nodes} * degree);
  Random random(0, Purpose::generated_data);
  std::vector<int> names(nodes);  // shuffled, so that the hubs do not lie together
  std::iota(names.begin(), names.end(), 0);
  random.shuffle(names);
  std::vector<int> ends{names[0]}, chosen;  // a node stands in `ends` once, and again for each of its edges
  std::vector<Edge> edges;
  for (int node = 1; node < nodes; ++node) {
    chosen.resize((degree + node % 2) / 2);
    for (int& other : chosen) other = ends[random.below(static_cast<int>(ends.size()))];
    std::ranges::sort(chosen);
    chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
    for (const int other : chosen) {
      edges.push_back({names[node], other});
      ends.insert(ends.end(), {names[node], other});
    }
    ends.push_back(names[node]);
  }
  return single_graph(label, nodes, edges);
}

Sample single_graph(const std::string& label, int nodes, std::span<const Edge> edges) {
  check_size(label, nodes, 2 * std::ssize(edges));
  const FeatureSchema schema = molecule_schema();
  Random random(1, Purpose::generated_data);
  Graph graph{.nodes = nodes};
  for (int node = 0; node < nodes; ++node)
    for (const int values : schema.node_vocab) graph.node_codes.push_back(random.below(values));
  for (const auto [source, target] : edges)
    graph.edges.insert(graph.edges.end(), {{source, target}, {target, source}});
  for (size_t edge = 0; edge < graph.edges.size(); ++edge)
    for (const int values : schema.edge_vocab) graph.edge_codes.push_back(random.below(values));
  Sample sample = empty_sample(label);
  sample.add(graph);
  return sample;
}

}  // namespace graft::bench
