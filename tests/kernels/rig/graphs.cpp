#include "tests/kernels/rig/graphs.hpp"

#include <algorithm>

#include "data/random.hpp"
#include "kernels/graph_ops.hpp"

namespace graft::test {
namespace {

void join(Graph& graph, int first, int second) {
  if (first != second) graph.edges.insert({{first, second}, {second, first}});
}

}  // namespace

Graph edgeless(int nodes) { return {nodes}; }

Graph path(int nodes) {
  Graph graph{nodes};
  for (int node = 1; node < nodes; ++node) join(graph, node - 1, node);
  return graph;
}

Graph star(int nodes) {
  Graph graph{nodes};
  for (int node = 0; node < nodes; ++node) join(graph, nodes / 3, node);
  return graph;
}

Graph complete(int nodes) {
  Graph graph{nodes};
  for (int pair = 0; pair < nodes * nodes; ++pair) join(graph, pair / nodes, pair % nodes);
  return graph;
}

Graph molecule(int nodes) {
  Random random(nodes, Purpose::generated_data);
  Graph graph{nodes};
  for (int node = 1; node < nodes; ++node) {
    join(graph, node, node - 1 - random.below(std::min(node, 2)));
    if (node >= 5 && random.below(8) == 0) join(graph, node, node - 5);
  }
  return graph;
}

Graph directed(int nodes, int edges) {
  Random random(nodes, Purpose::generated_data, edges);
  Graph graph{nodes};
  while (std::ssize(graph.edges) < edges) {
    const int source = random.below(nodes), target = random.below(nodes);
    if (source != target) graph.edges.emplace(source, target);
  }
  return graph;
}

Graph hubs() {
  Graph graph = directed(300, 200);
  for (const auto& [hub, degree] : {std::pair{0, 299}, {1, 62}, {2, 66}, {19, 130}, {38, 71}}) {
    for (int step = 1; step <= degree; ++step) {
      graph.edges.emplace((hub + step) % graph.nodes, hub);
      graph.edges.emplace(hub + 100, (hub + 100 + step) % graph.nodes);
    }
  }
  return graph;
}

Graph disjoint(const Graph& first, const Graph& second) {
  Graph graph{first.nodes + second.nodes, first.edges};
  for (const auto& [source, target] : second.edges) {
    graph.edges.emplace(first.nodes + source, first.nodes + target);
  }
  return graph;
}

std::vector<Graph> assorted_graphs() {
  return {edgeless(3), directed(9, 17), edgeless(1), disjoint(path(4), complete(3)), molecule(17)};
}

std::vector<Graph> molecules(int count, int largest) {
  std::vector<Graph> graphs(count);
  for (int index = 0; index < count; ++index) graphs[index] = molecule(largest - index * 7 % largest);
  return graphs;
}

std::vector<Graph> reduced(const std::vector<Graph>& graphs) {
  std::vector<Graph> result(graphs.rbegin(), graphs.rend() - (std::ssize(graphs) + 1) / 3);
  for (Graph& graph : result) {
    graph.nodes -= graph.nodes / 4;
    std::erase_if(graph.edges, [&](auto edge) { return std::max(edge.first, edge.second) >= graph.nodes; });
  }
  return result;
}

Batch::Batch(const std::vector<Graph>& graphs, int code_columns, int code_table_rows)
    : edge_columns(code_columns) {
  for (const Graph& graph : graphs) {
    const int first = nodes();
    node_graph.resize(first + graph.nodes, this->graphs());
    node_offsets.push_back(first + graph.nodes);
    pair_offsets.push_back(pair_offsets.back() + graph.nodes * graph.nodes);
    for (Adjacency* lists : {&incoming, &outgoing, &undirected}) lists->resize(nodes());
    for (const auto& [source, target] : graph.edges) {
      incoming[first + target].push_back(first + source);
      outgoing[first + source].push_back(first + target);
    }
  }
  for (int node = 0; node < nodes(); ++node) {
    std::ranges::set_union(incoming[node], outgoing[node], std::back_inserter(undirected[node]));
    first_edge.push_back(first_edge.back() + static_cast<int>(incoming[node].size()));
  }
  Random random(nodes(), Purpose::generated_data);
  edge_codes.resize(first_edge.back() * code_columns);
  for (int32_t& code : edge_codes) code = random.below(code_table_rows);
}

int Batch::edge_number(int source, int target) const {
  const auto found = std::ranges::find(incoming[target], source);
  if (found == incoming[target].end()) return -1;
  return first_edge[target] + static_cast<int>(found - incoming[target].begin());
}

std::vector<int32_t> Batch::codes_of(int source, int target) const {
  const int edge = edge_number(source, target);
  if (edge < 0) return {};
  return {edge_codes.begin() + edge * edge_columns, edge_codes.begin() + (edge + 1) * edge_columns};
}

std::vector<uint8_t> Batch::distances() const {
  std::vector<uint8_t> result;
  for (int query = 0; query < nodes(); ++query) {
    const int first = node_offsets[node_graph[query]];
    std::vector<int> hops(size_of(node_graph[query]), -1), queue{query};
    hops[query - first] = 0;
    for (size_t next = 0; next < queue.size(); ++next) {
      const int node = queue[next];
      for (const int neighbour : undirected[node]) {
        if (hops[neighbour - first] >= 0) continue;
        hops[neighbour - first] = hops[node - first] + 1;
        queue.push_back(neighbour);
      }
    }
    for (const int count : hops) result.push_back(count < 0 ? kUnreachable : std::min(count, kFarthest));
  }
  return result;
}

// Row `query` of P^k is where a walk from there may be after k steps, staying put being one of the moves.
std::vector<double> Batch::proximities() const {
  std::vector<double> result(kProximityPowers * pair_offsets.back());
  for (int query = 0; query < nodes(); ++query) {
    const int graph = node_graph[query], first = node_offsets[graph], size = size_of(graph);
    std::vector<double> start(size);
    start[query - first] = 1;
    const double* before = start.data();
    for (int power = 0; power < kProximityPowers; ++power) {
      double* after = &result[kProximityPowers * pair_offsets[graph] + (power * size + query - first) * size];
      for (int node = 0; node < size; ++node) {
        const double share = before[node] / static_cast<double>(undirected[first + node].size() + 1);
        after[node] += share;
        for (const int neighbour : undirected[first + node]) after[neighbour - first] += share;
      }
      before = after;
    }
  }
  return result;
}

}  // namespace graft::test
