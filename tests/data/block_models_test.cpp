// The built-in sets against the parameters and the mean sizes that their authors published.
#include "data/block_models.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "tests/data/scratch_folder.hpp"

namespace graft {
namespace {

std::span<const double> labels_of(const Dataset& dataset, const GraphView& graph) {
  return std::span(dataset.labels).subspan(graph.first_node, graph.nodes);
}

// The share of edges among the pairs of nodes whose labels meet a condition.
double density(const Dataset& dataset, const auto& condition) {
  double pairs = 0, edges = 0;
  for (int index = 0; index < dataset.graphs.size(); ++index) {
    const GraphView graph = dataset.graphs[index];
    const auto labels = labels_of(dataset, graph);
    for (int node = 0; node < graph.nodes; ++node) {
      for (int other = 0; other < graph.nodes; ++other)
        pairs += other != node && condition(labels[node], labels[other]);
      for (const int other : graph.incoming.row(node)) edges += condition(labels[node], labels[other]);
    }
  }
  return edges / pairs;
}

void check_means(const GraphSet& graphs, double nodes, double directed_edges) {
  CHECK(graphs.is_symmetric());
  CHECK(std::abs(graphs.nodes() / nodes / graphs.size() - 1) < 0.04);
  CHECK(std::abs(2 * graphs.undirected_edges() / directed_edges / graphs.size() - 1) < 0.08);
}

std::array<size_t, 3> part_sizes(const Dataset& dataset) {
  const Split& split = dataset.given_splits.at(0);
  return {split.train.size(), split.valid.size(), split.test.size()};
}

TEST_CASE("CLUSTER has six communities of 5 to 34 nodes, each named by one of them") {
  const Dataset dataset = builtin_dataset("cluster:600", 2);
  CHECK(dataset.level == Level::nodes_of_graphs);
  CHECK(dataset.balances_classes);
  CHECK(dataset.targets.at(0).classes.size() == 6);
  CHECK(dataset.graphs.schema().node_vocab == std::vector{8});
  CHECK(part_sizes(dataset) == std::array<size_t, 3>{500, 50, 50});
  check_means(dataset.graphs, 117.2, 4303.9);
  CHECK(std::abs(density(dataset, std::equal_to()) - 0.55) < 0.003);
  CHECK(std::abs(density(dataset, std::not_equal_to()) - 0.25) < 0.003);

  std::set<int64_t> sizes;
  bool named_once = true, shuffled = true;
  for (int index = 0; index < dataset.graphs.size(); ++index) {
    const GraphView graph = dataset.graphs[index];
    const auto labels = labels_of(dataset, graph);
    shuffled = shuffled && !std::ranges::is_sorted(labels);
    for (int community = 0; community < 6; ++community) {
      sizes.insert(std::ranges::count(labels, community));
      named_once =
          named_once && std::ranges::count(graph.node_codes, community + 1) == 1 &&
          labels[std::ranges::find(graph.node_codes, community + 1) - graph.node_codes.begin()] == community;
    }
  }
  CHECK(named_once);
  CHECK(shuffled);
  CHECK(sizes.size() == 30);
  CHECK(*sizes.begin() == 5);
  CHECK(*sizes.rbegin() == 34);
}

TEST_CASE("PATTERN plants the same hundred patterns in all three parts") {
  const Dataset dataset = builtin_dataset("pattern:700", 2);
  CHECK(dataset.targets.at(0).classes.size() == 2);
  CHECK(part_sizes(dataset) == std::array<size_t, 3>{500, 100, 100});
  check_means(dataset.graphs, 118.9, 6098.9);
  CHECK(std::abs(density(dataset, [](double a, double b) { return a + b == 2; }) - 0.5) < 0.015);
  CHECK(std::abs(density(dataset, [](double a, double b) { return a + b == 1; }) - 0.5) < 0.003);
  // Of the pairs outside the pattern, 22.3% are expected to share a community.
  const double outside = 0.223 * 0.5 + 0.777 * 0.35;
  CHECK(std::abs(density(dataset, [](double a, double b) { return a + b == 0; }) - outside) < 0.003);
  for (const int value : {0, 1, 2}) {
    const double count = std::ranges::count(dataset.graphs.features().codes, value);
    CHECK(std::abs(count / dataset.graphs.nodes() - 1.0 / 3) < 0.01);
  }

  // A pattern is known by the features of its nodes and their degrees within it.
  const auto patterns_in = [&](const std::vector<int>& part) {
    std::set<std::multiset<std::pair<int, int64_t>>> patterns;
    for (const int index : part) {
      const GraphView graph = dataset.graphs[index];
      const auto planted = [labels = labels_of(dataset, graph)](int node) { return labels[node] == 1; };
      std::multiset<std::pair<int, int64_t>> pattern;
      for (int node = 0; node < graph.nodes; ++node) {
        if (planted(node))
          pattern.emplace(graph.node_codes[node], std::ranges::count_if(graph.incoming.row(node), planted));
      }
      patterns.insert(pattern);
    }
    return patterns;
  };
  const Split& split = dataset.given_splits[0];
  CHECK(patterns_in(split.train).size() == 100);
  CHECK(patterns_in(split.train) == patterns_in(split.valid));
  CHECK(patterns_in(split.train) == patterns_in(split.test));
}

TEST_CASE("a built-in set is fixed, whatever the thread count and the letter case") {
  const auto digest = [](const Dataset& dataset) {
    uint64_t sum = 0;
    const auto add = [&](const auto& values) {
      for (const auto value : values) sum = sum * 31 + static_cast<uint64_t>(value);
    };
    add(dataset.labels);
    add(dataset.graphs.features().codes);
    for (int index = 0; index < dataset.graphs.size(); ++index)
      add(dataset.graphs[index].incoming.neighbours);
    return sum;
  };
  for (const int threads : {1, 3}) {
    CHECK(digest(builtin_dataset("Pattern:14", threads)) == 7845940018131247978U);
    CHECK(digest(builtin_dataset("CLUSTER:14", threads)) == 12036818005836880194U);
  }
}

TEST_CASE("other names and counts are refused with those that would do") {
  for (const char* name : {"", "zinc", "clusters:600", ":600"})
    CHECK(mentions(refusal([&] { builtin_dataset(name, 1); }), "builtin:pattern and builtin:cluster"));
  for (const char* name :
       {"cluster:", "cluster:13", "pattern:50001", "cluster:-20", "cluster:60x", "cluster:99999999999"})
    CHECK(mentions(refusal([&] { builtin_dataset(name, 1); }), "from 14 to 50000"));
}

}  // namespace
}  // namespace graft
