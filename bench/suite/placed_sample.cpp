#include "bench/suite/placed_sample.hpp"

#include <algorithm>
#include <numeric>

#include "data/molecule_features.hpp"

namespace graft::bench {
namespace {

ModelConfig config_for(Architecture architecture) {
  architecture[Gene::pe] = parse_gene_value(Gene::pe, "none");
  return {.architecture = architecture, .schema = molecule_schema()};
}

}  // namespace

std::vector<int> HostNode::edge_rows(int place) const {
  static const std::vector<int> vocab = molecule_schema().edge_vocab;
  const size_t edge = graph.incoming.row_offsets[number] + place;
  std::vector<int> rows(vocab.size());
  std::exclusive_scan(vocab.begin(), vocab.end(), rows.begin(), 0);
  for (size_t column = 0; column < rows.size(); ++column)
    rows[column] += graph.edge_codes[edge * rows.size() + column];
  return rows;
}

std::vector<int> HostNode::distances() const {
  std::vector<int> hops(graph.nodes, kUnreachable), reached{number};
  hops[number] = 0;
  for (size_t next = 0; next < reached.size(); ++next) {
    const int node = reached[next];
    for (const int neighbour : graph.undirected.row(node)) {
      if (hops[neighbour] != kUnreachable) continue;
      hops[neighbour] = std::min(hops[node] + 1, kFarthest);
      reached.push_back(neighbour);
    }
  }
  return hops;
}

std::vector<double> HostNode::proximities() const {
  std::vector<double> powers, mass(graph.nodes);
  mass[number] = 1;
  for (int power = 0; power < kProximityPowers; ++power) {
    std::vector<double> moved(graph.nodes);
    for (int node = 0; node < graph.nodes; ++node) {
      const double share = mass[node] / (graph.undirected.degree(node) + 1);
      moved[node] += share;
      for (const int neighbour : graph.undirected.row(node)) moved[neighbour] += share;
    }
    mass = moved;
    powers.insert(powers.end(), mass.begin(), mass.end());
  }
  return powers;
}

PlacedSample::PlacedSample(Backend& backend, const Sample& sample, const Architecture& architecture,
                           Workload workload)
    : sample_(sample),
      batch_(config_for(architecture), {&sample.graphs, &no_encodings_}, sample.graphs.size(), memory_) {
  std::vector<int> all(sample.graphs.size());
  std::iota(all.begin(), all.end(), 0);
  int64_t pairs = 0;
  for (const int index : all) {
    const GraphView graph = sample.graphs[index];
    first_nodes_.push_back(graph.first_node);
    first_pairs_.push_back(pairs);
    pairs += int64_t{graph.nodes} * graph.nodes;
  }
  const BatchLimits& limits = batch_.limits();
  const std::vector<int>& vocab = sample.graphs.schema().edge_vocab;
  workload.nodes = limits.nodes;
  workload.graphs = limits.graphs;
  workload.edges = limits.edges;
  workload.largest_graph = limits.largest_graph;
  workload.edge_table_rows = std::reduce(vocab.begin(), vocab.end());
  workload.table_size = std::max<int64_t>(workload.table_size, int64_t{kDistanceRows} * workload.width);
  memory_.commit(backend, workload);
  batch_.upload_dataset(backend);
  batch_.select(backend, all, std::nullopt);
  batch_.assemble(backend);
  view_ = batch_.view();
}

HostNode PlacedSample::node(int row) const {
  const auto graph = static_cast<int>(std::ranges::upper_bound(first_nodes_, row) - first_nodes_.begin()) - 1;
  return {sample_.graphs[graph], static_cast<int>(row - first_nodes_[graph]), first_pairs_[graph]};
}

int PlacedSample::busiest_node() const {
  std::pair<int, int64_t> busiest;
  for (int index = 0; index < sample_.graphs.size(); ++index) {
    const GraphView graph = sample_.graphs[index];
    for (int node = 0; node < graph.nodes; ++node)
      busiest = std::max(busiest, {graph.incoming.degree(node), graph.first_node + node});
  }
  return static_cast<int>(busiest.second);
}

int PlacedSample::node_of_largest() const {
  int index = 0;
  while (sample_.graphs[index].nodes < sample_.largest_graph) ++index;
  return static_cast<int>(first_nodes_[index]) + sample_.largest_graph - 1;
}

}  // namespace graft::bench
