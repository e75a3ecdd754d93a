#include "data/generated_graphs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <stdexcept>
#include <utility>

#include "data/random.hpp"

namespace graft {
namespace {

enum class Shape { plain, hub, two_components };

Shape shape_of(int index) {
  if (index % 5 == 2) return Shape::hub;
  return index % 5 == 3 ? Shape::two_components : Shape::plain;
}

std::set<std::pair<int, int>> draw_bonds(int nodes, Shape shape, Random& random) {
  const int second_root = shape == Shape::two_components ? nodes - 1 - nodes / 4 : nodes;
  std::set<std::pair<int, int>> bonds;
  for (int node = 1; node < nodes; ++node) {
    const int earlier = node < second_root ? node : node - second_root;  // in its own component
    if (earlier == 0) continue;
    const bool to_hub = shape == Shape::hub && random.below(3) > 0;
    bonds.emplace(to_hub ? 0 : node - 1 - random.below(std::min(earlier, 3)), node);
    if (earlier >= 5 && random.below(6) == 0) bonds.emplace(node - 4 - random.below(2), node);
  }
  return bonds;
}

std::vector<int32_t> draw_codes(int rows, const std::vector<int>& vocab, Random& random) {
  std::vector<int32_t> codes(rows * vocab.size());
  for (size_t i = 0; i < codes.size(); ++i) codes[i] = random.below(vocab[i % vocab.size()]);
  return codes;
}

Graph draw_graph(int nodes, Shape shape, const FeatureSchema& schema, Random& random) {
  Graph graph{.nodes = nodes, .node_codes = draw_codes(nodes, schema.node_vocab, random)};
  graph.node_dense.resize(static_cast<size_t>(nodes) * schema.node_dense);
  for (float& value : graph.node_dense) value = static_cast<float>(random.normal());
  for (const auto& [first, second] : draw_bonds(nodes, shape, random)) {
    const std::vector<int32_t> codes = draw_codes(1, schema.edge_vocab, random);
    for (const Edge edge : {Edge{first, second}, Edge{second, first}}) {
      graph.edges.push_back(edge);
      graph.edge_codes.insert(graph.edge_codes.end(), codes.begin(), codes.end());
    }
  }
  return graph;
}

// Each graph's mean, over its nodes, of a random linear function of their features and of being a leaf.
std::vector<double> draw_scores(const GraphSet& graphs, Random& random) {
  const std::vector<int>& vocab = graphs.schema().node_vocab;
  std::vector<double> code_weights(vocab.size()), dense_weights(graphs.schema().node_dense);
  for (double& weight : code_weights) weight = 3 * random.normal();
  for (double& weight : dense_weights) weight = random.normal();
  const double leaf_weight = random.normal();

  std::vector<double> scores;
  for (int index = 0; index < graphs.size(); ++index) {
    const GraphView graph = graphs[index];
    double sum = 0;
    for (size_t i = 0; i < graph.node_codes.size(); ++i) {
      const size_t column = i % vocab.size();
      sum += code_weights[column] * ((graph.node_codes[i] + 0.5) / vocab[column] - 0.5);
    }
    for (size_t i = 0; i < graph.node_dense.size(); ++i) {
      sum += dense_weights[i % dense_weights.size()] * graph.node_dense[i];
    }
    for (int node = 0; node < graph.nodes; ++node)
      sum += graph.undirected.degree(node) == 1 ? leaf_weight : 0;
    scores.push_back(sum / graph.nodes);
  }
  return scores;
}

void replace_by_quantile(std::vector<double>& scores, size_t quantiles) {
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t index) { return scores[index]; });
  for (size_t rank = 0; rank < order.size(); ++rank) {
    const size_t quantile = rank * quantiles / order.size();
    scores[order[rank]] = static_cast<double>(quantile);
  }
}

}  // namespace

Dataset generate_graphs(std::span<const int> sizes, const FeatureSchema& schema, Task task, int targets,
                        uint64_t seed) {
  if (targets < 1 || std::ranges::any_of(sizes, [](int size) { return size < 1; })) {
    throw std::invalid_argument("generated graphs need at least one target, and one node each");
  }
  Random random(seed, Purpose::generated_data);
  Dataset dataset{.graphs = GraphSet(schema), .task = task};
  for (int index = 0; index < std::ssize(sizes); ++index) {
    dataset.graphs.add(draw_graph(sizes[index], shape_of(index), schema, random));
    dataset.lines.push_back(index + 1);
  }

  const int columns = task == Task::multiclass ? 1 : targets;
  std::vector<std::string> classes;
  if (task != Task::regression) classes.resize(task == Task::binary ? 2 : targets);
  for (size_t number = 0; number < classes.size(); ++number) classes[number] = std::to_string(number);
  dataset.labels.resize(sizes.size() * columns);
  for (int column = 0; column < columns; ++column) {
    dataset.targets.push_back({"target" + std::to_string(column), classes});
    std::vector<double> scores = draw_scores(dataset.graphs, random);
    if (!classes.empty()) replace_by_quantile(scores, classes.size());
    for (size_t index = 0; index < scores.size(); ++index) {
      const bool missing = columns > 1 && (index + 3 * static_cast<size_t>(column)) % 8 == 4;
      dataset.labels[index * columns + column] = missing ? NAN : scores[index];
    }
  }
  return dataset;
}

}  // namespace graft
