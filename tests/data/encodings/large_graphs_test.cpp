// The sparse methods against closed forms, and against the dense ones on graphs small enough for both.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "data/encodings/eigenpairs.hpp"
#include "data/encodings/node_encodings.hpp"
#include "data/encodings/sparse_encodings.hpp"
#include "data/encodings/walk_returns.hpp"
#include "data/random.hpp"
#include "tests/data/encodings/encoded_columns.hpp"
#include "tests/data/scratch_folder.hpp"

namespace graft {
namespace {

using Pairs = std::set<std::pair<int, int>>;
using Notes = std::vector<std::string>;

GraphSet graph_of(int nodes, Pairs pairs, bool directed = false) {
  if (!directed) {
    for (const auto& [source, target] : Pairs(pairs)) pairs.emplace(target, source);
  }
  Graph graph{.nodes = nodes};
  for (const auto& [source, target] : pairs) {
    if (source != target) graph.edges.push_back({source, target});
  }
  GraphSet graphs;
  graphs.add(graph);
  return graphs;
}

Pairs pairs_of(int count, const auto& pair_at) {
  Pairs pairs;
  for (int index = 0; index < count; ++index) pairs.insert(pair_at(index));
  return pairs;
}

// Connected, with hubs among the first nodes.
Pairs random_pairs(int nodes, int count) {
  Random random(nodes, Purpose::generated_data);
  return pairs_of(count, [&](int index) {
    const int node = 1 + index % (nodes - 1), earlier = random.below(1 + random.below(node));
    return index % 3 ? std::pair(node, earlier) : std::pair(earlier, node);
  });
}

NodeEncodings whole(const GraphSet& graph, EncodingChoice choice, int threads = 1) {
  NodeEncodings encodings;
  add_whole_graph_encodings(graph, choice, threads, {}, encodings, {});
  return encodings;
}

NodeEncodings among_many(const GraphSet& graphs, EncodingChoice choice) {
  NodeEncodings encodings;
  add_encodings(graphs, choice, 2, encodings);
  return encodings;
}

bool near(const auto& x, const auto& y, double tolerance = 1e-5) {
  return std::ranges::equal(x, y, [&](double a, double b) { return std::abs(a - b) < tolerance; });
}

Vector times_normalised(const AdjacencyView& graph, const Vector& x) {
  Vector product(x.size());
  for (int node = 0; node < graph.nodes(); ++node) {
    for (const int other : graph.row(node))
      product[node] += x[other] / std::sqrt(graph.degree(node) * graph.degree(other));
  }
  return product;
}

// That the columns are orthonormal eigenvectors of D^-1/2 S D^-1/2 for these values.
void check_eigenvalues(const AdjacencyView& graph, const std::vector<float>& rows, const auto& value_at) {
  for (int k = 0; k < kLaplacianColumns; ++k) {
    CAPTURE(k);
    const Vector x = column(rows, kLaplacianColumns, k);
    Vector residual = times_normalised(graph, x);
    for (int node = 0; node < graph.nodes(); ++node) residual[node] -= value_at(k) * x[node];
    CHECK(std::sqrt(dot(residual, residual)) < 1e-6);
    for (int j = 0; j <= k; ++j)
      CHECK(std::abs(dot(x, column(rows, kLaplacianColumns, j)) - (j == k)) < 1e-5);
  }
}

// That U's columns are orthogonal, with these singular values as their squared lengths.
void check_singular_values(const std::vector<float>& rows, const Vector& values) {
  for (int k = 0; k < kSingularPairs; ++k) {
    for (int j = 0; j <= k; ++j) {
      const double product = dot(column(rows, kSvdColumns, k), column(rows, kSvdColumns, j));
      CHECK(std::abs(product - (j == k ? values[k] : 0)) < 1e-6 * values[0]);
    }
  }
}

TEST_CASE("on one connected graph the sparse methods give what the dense ones do, signs included") {
  for (const bool directed : {false, true}) {
    const GraphSet graph =
        graph_of(kFewestSparseNodes + 3, random_pairs(kFewestSparseNodes + 3, 500), directed);
    const NodeEncodings sparse = whole(graph, kAll), dense = among_many(graph, kAll);
    CHECK(near(sparse.laplacian, dense.laplacian));
    CHECK(near(sparse.svd, dense.svd));
    CHECK(near(sparse.random_walk, dense.random_walk, 1e-6));
  }
}

TEST_CASE("each component has the eigenvectors and walks that it would have alone") {
  const std::vector sizes{230, 1, 12, 2, 210};
  const auto stride = static_cast<int>(sizes.size());  // they interleave, among many isolated nodes
  Pairs all;
  std::vector<float> laplacian(230 * stride * kLaplacianColumns), walks(230 * stride * kWalkSteps);
  for (int part = 0; part < stride; ++part) {
    const Pairs pairs = random_pairs(sizes[part], 2 * (sizes[part] - 1));
    for (const auto& [source, target] : pairs) all.emplace(source * stride + part, target * stride + part);
    const NodeEncodings alone =
        among_many(graph_of(sizes[part], pairs), {.laplacian = true, .random_walk = true});
    for (int node = 0; node < sizes[part]; ++node) {
      const int row = node * stride + part;
      std::copy_n(&alone.laplacian[node * kLaplacianColumns], kLaplacianColumns,
                  &laplacian[row * kLaplacianColumns]);
      std::copy_n(&alone.random_walk[node * kWalkSteps], kWalkSteps, &walks[row * kWalkSteps]);
    }
  }
  const NodeEncodings together = whole(graph_of(230 * stride, all), kAll, 3);
  CHECK(near(together.laplacian, laplacian));
  CHECK(near(together.random_walk, walks, 1e-6));
}

TEST_CASE("repeated eigenvalues are found as often as they occur") {
  constexpr int kNodes = 256;
  const auto check = [](const Pairs& pairs, const auto& eigenvalue_at, const Vector& singular_values) {
    const GraphSet graph = graph_of(kNodes, pairs);
    const NodeEncodings encodings = whole(graph, kAll);
    check_eigenvalues(graph[0].undirected, encodings.laplacian, eigenvalue_at);
    check_singular_values(encodings.svd, singular_values);
  };
  SUBCASE("a cycle") {
    const auto wave = [](int k) { return std::cos(2 * kPi * k / kNodes); };
    check(pairs_of(kNodes, [](int i) { return std::pair(i, (i + 1) % kNodes); }),
          [&](int k) { return wave(k / 2 + 1); }, {3, 1 + 2 * wave(1), 1 + 2 * wave(1), 1 + 2 * wave(2)});
  }
  SUBCASE("a hypercube") {
    check(pairs_of(8 * kNodes, [](int i) { return std::pair(i / 8, (i / 8) ^ (1 << i % 8)); }),
          [](int) { return 0.75; }, {9, 7, 7, 7});
  }
  SUBCASE("a star") {
    check(pairs_of(kNodes, [](int i) { return std::pair(0, i); }), [](int) { return 0; },
          {std::sqrt(kNodes - 1) + 1, std::sqrt(kNodes - 1) - 1, 1, 1});
  }
  SUBCASE("a complete graph") {
    check(pairs_of(kNodes * kNodes, [](int i) { return std::pair(i / kNodes, i % kNodes); }),
          [](int) { return -1.0 / (kNodes - 1); }, {kNodes, 0, 0, 0});
  }
}

TEST_CASE("a ring of cliques, whose smallest eigenvalues come in crowded twos, has those of a dense solve") {
  constexpr int kCliques = 37, kSize = 12, kNodes = kCliques * kSize;
  Pairs pairs = pairs_of(kNodes * kSize,
                         [](int i) { return std::pair(i / kSize, i / kSize / kSize * kSize + i % kSize); });
  for (int first = 0; first < kNodes; first += kSize) pairs.emplace(first + 1, (first + kSize) % kNodes);
  const GraphSet graph = graph_of(kNodes, pairs);
  const AdjacencyView adjacency = graph[0].undirected;
  const std::vector<float> dense = among_many(graph, {.laplacian = true}).laplacian;
  Vector values(kLaplacianColumns);
  for (int k = 0; k < kLaplacianColumns; ++k) {
    const Vector x = column(dense, kLaplacianColumns, k);
    values[k] = dot(x, times_normalised(adjacency, x));
  }
  check_eigenvalues(adjacency, whole(graph, {.laplacian = true}).laplacian, [&](int k) { return values[k]; });
}

TEST_CASE("a large graph among many is taken whole, with a null vector for each further component") {
  for (const int paths : {0, 1, 3, 12}) {
    CAPTURE(paths);
    constexpr int kNodes = 1560;
    const int length = kNodes / std::max(paths, 1);
    const GraphSet graph = graph_of(
        kNodes, pairs_of(paths * length, [&](int i) { return std::pair(i, (i + 1) % length ? i + 1 : i); }));
    const NodeEncodings encodings = among_many(graph, kAll);
    const auto wave = [&](int k, int period) {
      const int turns = k / std::max(paths, 1) + (period > length);
      return paths ? std::cos(kPi * turns / period) : 0;
    };
    check_eigenvalues(graph[0].undirected, encodings.laplacian,
                      [&](int k) { return wave(k + 1, length - 1); });
    Vector singular_values(kSingularPairs);
    for (int k = 0; k < kSingularPairs; ++k) singular_values[k] = 1 + 2 * wave(k, length + 1);
    check_singular_values(encodings.svd, singular_values);
    CHECK(encodings.random_walk[5 * kWalkSteps + 3] == (paths ? 0.375 : 0));
  }
}

TEST_CASE("where the work runs out, the vectors are still orthonormal and from the top of the spectrum") {
  constexpr int kRows = 5000;
  for (const int allowed : {0, 100, 1000}) {
    int products = 0;
    const auto average_neighbours = [&](std::span<const double> x, std::span<double> y) {
      ++products;
      for (int i = 0; i < kRows; ++i) y[i] = (x[(i + 1) % kRows] + x[(i + kRows - 1) % kRows]) / 2;
    };
    const Eigenpairs found = largest_eigenpairs({average_neighbours, kRows, -1, 1, 4, {}, allowed});
    CHECK(!found.converged);
    CHECK(products < allowed + 50);
    REQUIRE(found.pairs.size() == 4);
    for (const Eigenpair& pair : found.pairs) {
      CHECK(pair.value > (allowed < 1000 ? 0.7 : 0.999));
      for (const Eigenpair& other : found.pairs)
        CHECK(std::abs(dot(pair.vector, other.vector) - (&pair == &other)) < 1e-4);
    }
  }
}

TEST_CASE("sampled walks are near the exact chances, without bias, on any thread count") {
  constexpr int kNodes = 100, kCopies = 40;  // each copy has draws of its own, which a bias would outlast
  Pairs copies;
  for (const auto& [source, target] : random_pairs(kNodes, 200)) {
    for (int first = 0; first < kNodes * kCopies; first += kNodes)
      copies.emplace(first + source, first + target);
  }
  const GraphSet graph = graph_of(kNodes * kCopies, copies);
  std::vector<float> exact(graph.nodes() * kWalkSteps), serial = exact, parallel = exact;
  CHECK(walk_returns(graph[0].undirected, 2, exact));
  CHECK(!walk_returns(graph[0].undirected, 1, serial, {.exact_work = 0}));
  CHECK(!walk_returns(graph[0].undirected, 3, parallel, {.exact_work = 0}));
  CHECK(serial == parallel);
  CHECK(near(serial, exact, 0.05));
  const Vector ones(graph.nodes(), 1);
  for (int step = 0; step < kWalkSteps; ++step) {
    const Vector truth = column(exact, kWalkSteps, step), estimate = column(serial, kWalkSteps, step);
    CHECK(std::abs(dot(estimate, ones) - dot(truth, ones)) <= 0.015 * dot(truth, ones));
    if (step < 2) CHECK(near(estimate, truth, 1e-6));
  }
}

TEST_CASE("eigenvectors have the same bits when threads share each product") {
  // Complete and five-partite: with so few distinct eigenvalues, few products are needed.
  Adjacency adjacency{{0}};
  for (int node = 0; node < 1150; ++node) {
    for (int other = 0; other < 1150; ++other) {
      if ((node - other) % 5 != 0) adjacency.neighbours.push_back(other);
    }
    adjacency.row_offsets.push_back(static_cast<int32_t>(adjacency.neighbours.size()));
  }
  GraphSet graph;
  graph.add_edges(std::move(adjacency), {});
  REQUIRE(graph[0].edges() > kWorthThreads);
  const NodeEncodings serial = whole(graph, {true, true}, 1), parallel = whole(graph, {true, true}, 2);
  CHECK(serial.laplacian == parallel.laplacian);
  CHECK(serial.svd == parallel.svd);
}

TEST_CASE("the cache gives back what was computed, and whatever is wrong with it only costs time") {
  const auto stars = [](int size) {
    return graph_of(20'000, pairs_of(20'000, [&](int i) { return std::pair(i, i / size * size); }));
  };
  const GraphSet graph = stars(5);
  const std::vector<float> expected = whole(graph, {.laplacian = true}).laplacian;
  const ScratchFolder scratch;
  const auto notes_with = [&](const std::filesystem::path& folder) {
    Notes notes;
    NodeEncodings encodings;
    add_whole_graph_encodings(graph, {.laplacian = true}, 1, folder, encodings,
                              [&](std::string_view note) { notes.emplace_back(note); });
    CHECK(encodings.laplacian == expected);
    return notes;
  };
  const std::filesystem::path folder = scratch / "new/cache";
  const Notes computed{"encoding le is being computed for 20000 nodes"};
  CHECK(notes_with({}) == computed);
  CHECK(notes_with(folder) == computed);
  const std::filesystem::path file = std::filesystem::directory_iterator(folder)->path();
  CHECK(notes_with(folder) == Notes{"encoding le is read from " + file.string()});

  const std::string good = contents(file);
  const auto flipped = [&](size_t place) { return std::string(good).replace(place, 1, 1, good[place] ^ 1); };
  for (const std::string& bad :
       {std::string(), good.substr(0, 999), good + "x", flipped(0), flipped(8), flipped(16), flipped(5000)}) {
    std::ofstream(file, std::ios::binary) << bad;
    CHECK(mentions(notes_with(folder), "damaged or out of date"));
    CHECK(std::ranges::equal(contents(file), good));
  }
  CHECK(mentions(notes_with(scratch.write("a file", "") / "cache"), "could not be cached"));

  NodeEncodings other;
  add_whole_graph_encodings(stars(8), {.laplacian = true}, 1, folder, other, {});
  CHECK(other.laplacian != expected);
  CHECK(std::distance(std::filesystem::directory_iterator(folder), {}) == 2);
}

}  // namespace
}  // namespace graft
