// Small datasets in memory, and what the cases of the public engine share.
#pragma once

#include <algorithm>
#include <random>

#include "graft/graft.hpp"

namespace graft::test {

// A graph's label is the sum of its first feature, and a node's the sign of its own.
inline std::vector<engine::Graph> random_graphs(int count, int nodes, bool of_nodes) {
  std::mt19937 random(5);
  std::vector<engine::Graph> graphs(count);
  for (engine::Graph& graph : graphs) {
    graph.nodes = nodes + static_cast<int>(random() % 4);
    double sum = 0;
    for (int node = 0; node < graph.nodes; ++node) {
      const float value = static_cast<float>(random() % 200) / 100 - 1;
      sum += value;
      graph.features.insert(graph.features.end(), {value, 1});
      graph.categories.push_back(static_cast<int>(random() % 3) * 10);
      if (of_nodes) graph.node_labels.push_back(value > 0);
      if (node == 0) continue;
      graph.edges.emplace_back(node, random() % node);
      graph.edge_categories.push_back(node % 2);
    }
    if (!of_nodes) graph.labels = {sum};
  }
  return graphs;
}

// The label says whether there is an oxygen.
inline std::vector<engine::Molecule> small_molecules() {
  std::vector<engine::Molecule> molecules;
  for (const std::string start : {"C", "N", "O", "F", "OC", "N#C"}) {
    for (const char* rest : {"C", "CC", "CCO", "c1ccccc1", "C1CC1", "CC(=O)O", "CCN", "c1ccncc1"})
      molecules.push_back({start + rest, {(start + rest).find('O') == std::string::npos ? 0.0 : 1.0}});
  }
  return molecules;
}

inline engine::Options on_one_core(engine::Options options = {}) {
  options.insert({{"device", "cpu"}, {"threads", 1}});
  return options;
}

inline engine::Options tiny(engine::Options options = {}) {
  options.insert({{"layers", 1}, {"width", 16}, {"ffn_width", 16}, {"epochs", 3}, {"batch_size", 8}});
  return on_one_core(options);
}

inline std::vector<double> predictions(const engine::Trainer& trainer, const engine::Dataset& data) {
  return trainer.model(engine::Weights::latest).predict(data, on_one_core()).values;
}

}  // namespace graft::test

// That the statement throws an InputError whose message has these words.
#define CHECK_REFUSED(words, ...) \
  CHECK_THROWS_WITH_AS((__VA_ARGS__), doctest::Contains(words), graft::InputError)
