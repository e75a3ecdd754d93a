// Graph storage, generated graphs and random splits: what needs no chemistry.
#include <doctest/doctest.h>

#include <cmath>
#include <numeric>

#include "data/generated_graphs.hpp"
#include "data/molecules.hpp"
#include "data/split.hpp"
#include "tests/data/scratch_folder.hpp"

namespace graft {
namespace {

using Ints = std::vector<int>;

Ints copy_of(std::span<const int32_t> values) { return {values.begin(), values.end()}; }

Dataset generated(int graphs, Task task, int targets, uint64_t seed = 1) {
  return generate_graphs(Ints(graphs, 20), {{7, 3}, 2, {4}}, task, targets, seed);
}

TEST_CASE("a directed graph is stored in all three orders, with its edge codes") {
  GraphSet graphs({.node_vocab = {9}, .edge_vocab = {9}});
  graphs.add({.nodes = 1, .node_codes = {8}});
  graphs.add(
      {.nodes = 3, .node_codes = {0, 1, 2}, .edges = {{0, 2}, {2, 0}, {1, 0}}, .edge_codes = {5, 6, 7}});
  const GraphView graph = graphs[1];
  CHECK(graph.first_node == 1);
  CHECK(copy_of(graph.node_codes) == Ints{0, 1, 2});
  CHECK(copy_of(graph.incoming.row_offsets) == Ints{0, 2, 2, 3});
  CHECK(copy_of(graph.incoming.neighbours) == Ints{1, 2, 0});
  CHECK(copy_of(graph.edge_codes) == Ints{7, 6, 5});
  CHECK(copy_of(graph.outgoing.neighbours) == Ints{2, 0, 0});
  Adjacency transposed;
  Ints places;
  transpose(graph.incoming, transposed, &places);
  CHECK(places == Ints{2, 0, 1});
  CHECK(copy_of(graph.undirected.neighbours) == Ints{1, 2, 0, 0});
  CHECK(graphs.undirected_edges() == 2);
}

TEST_CASE("a malformed graph is not stored") {
  GraphSet graphs;
  for (const Graph& graph :
       {Graph{}, Graph{.nodes = 2, .edges = {{1, 1}}}, Graph{.nodes = 2, .edges = {{0, 2}}},
        Graph{.nodes = 2, .edges = {{0, 1}, {0, 1}}}, Graph{.nodes = 1, .node_codes = {0}}}) {
    CHECK_THROWS_AS(graphs.add(graph), std::invalid_argument);
  }
  CHECK(graphs.size() == 0);
}

TEST_CASE("generated graphs have their sizes, are undirected, and include a hub and a second component") {
  const Ints sizes{1, 2, 60, 2, 5, 33, 3, 1, 40};
  const Dataset dataset = generate_graphs(sizes, molecule_schema(), Task::regression, 1, 3);
  for (int index = 0; index < std::ssize(sizes); ++index) {
    const GraphView graph = dataset.graphs[index];
    CHECK(graph.nodes == sizes[index]);
    CHECK(copy_of(graph.incoming.neighbours) == copy_of(graph.outgoing.neighbours));
    CHECK(std::isfinite(dataset.labels[index]));
  }
  CHECK(dataset.graphs[2].undirected.degree(0) > 20);
  CHECK(dataset.graphs[3].edges() == 0);
}

TEST_CASE("generated labels follow the seed, balance their classes and have gaps only with several targets") {
  const Dataset classes = generated(30, Task::multiclass, 3);
  CHECK(classes.targets.size() == 1);
  for (const double label : {0, 1, 2}) CHECK(std::ranges::count(classes.labels, label) == 10);
  CHECK(classes.labels == generated(30, Task::multiclass, 3).labels);
  CHECK(classes.labels != generated(30, Task::multiclass, 3, 2).labels);
  CHECK(std::ranges::count_if(generated(32, Task::binary, 3).labels,
                              [](double y) { return std::isnan(y); }) == 12);
}

TEST_CASE("a random split is a seeded partition into 80, 10 and 10 percent") {
  for (const auto& [graphs, held_out] : {std::pair{3, 1}, {12, 1}, {100, 10}, {239, 24}}) {
    const Dataset dataset = generated(graphs, Task::binary, 1);
    const Split split = make_split(dataset, SplitKind::random, 5);
    CHECK(std::ssize(split.valid) == held_out);
    CHECK(std::ssize(split.test) == held_out);
    Ints all, expected(graphs);
    for (const Ints& part : {split.train, split.valid, split.test}) {
      CHECK(std::ranges::is_sorted(part));
      all.insert(all.end(), part.begin(), part.end());
    }
    std::iota(expected.begin(), expected.end(), 0);
    CHECK(std::ranges::is_permutation(all, expected));
    CHECK(split.test == make_split(dataset, SplitKind::random, 5).test);
    if (graphs >= 100) CHECK(split.test != make_split(dataset, SplitKind::random, 6).test);
  }
  CHECK_THROWS_AS(make_split(generated(2, Task::binary, 1), SplitKind::random, 0), InputError);
  CHECK_THROWS_AS(make_split(generated(20, Task::binary, 1), SplitKind::scaffold, 0), InputError);
}

TEST_CASE("SMILES are read, or refused with the way out, according to the build") {
  CHECK(mentions(refusal([] { parse_molecule("CCO"); }), "install librdkit-dev") == !rdkit_version());
}

}  // namespace
}  // namespace graft
