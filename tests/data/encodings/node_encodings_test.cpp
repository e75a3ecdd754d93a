// The encodings against closed forms, and against their definitions in plain dense arithmetic.
#include "data/encodings/node_encodings.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "data/random.hpp"
#include "tests/data/encodings/encoded_columns.hpp"

namespace graft {
namespace {

using Matrix = std::vector<Vector>;

constexpr double kTolerance = 1e-5;

Graph graph_where(int nodes, const auto& has_edge) {
  Graph graph{.nodes = nodes};
  for (int source = 0; source < nodes; ++source) {
    for (int target = 0; target < nodes; ++target) {
      if (source != target && has_edge(source, target)) graph.edges.push_back({source, target});
    }
  }
  return graph;
}

// Behind another graph, so that its rows do not start at 0.
NodeEncodings encode(const Graph& graph) {
  GraphSet graphs;
  graphs.add({.nodes = 1});
  graphs.add(graph);
  NodeEncodings encodings;
  add_encodings(graphs, kAll, 1, encodings);
  return encodings;
}

Vector second_graph_column(const std::vector<float>& rows, size_t columns, size_t index) {
  return column(rows, columns, index, 1);
}

Vector times(const Matrix& matrix, const Vector& x) {
  Vector product;
  for (const Vector& row : matrix) product.push_back(dot(row, x));
  return product;
}

bool is_multiple(const Vector& x, double factor, const Vector& y) {
  return std::ranges::equal(x, y, [&](double a, double b) { return std::abs(a - factor * b) < kTolerance; });
}

bool follows_sign_rule(const Vector& x) {
  const double largest = std::abs(std::ranges::max(x, {}, [](double value) { return std::abs(value); }));
  return *std::ranges::find_if(x, [&](double value) { return std::abs(value) >= largest * (1 - 1e-6); }) >= 0;
}

struct Definitions {
  Matrix looped, looped_transposed, laplacian, walk;

  explicit Definitions(const Graph& graph) {
    const int n = graph.nodes;
    Matrix both(n, Vector(n));
    looped = looped_transposed = laplacian = walk = both;
    for (const auto [s, t] : graph.edges)
      both[s][t] = both[t][s] = looped[s][t] = looped_transposed[t][s] = 1;
    for (int i = 0; i < n; ++i) {
      looped[i][i] = looped_transposed[i][i] = laplacian[i][i] = 1;
      for (int j = 0; j < n; ++j) {
        if (both[i][j] == 0) continue;
        walk[i][j] = 1 / dot(both[i], both[i]);
        laplacian[i][j] = -1 / std::sqrt(dot(both[i], both[i]) * dot(both[j], both[j]));
      }
    }
  }
};

void check_laplacian(const Matrix& laplacian, const std::vector<float>& encoding) {
  double previous = 0;
  for (size_t k = 0; k < kLaplacianColumns; ++k) {
    const Vector v = second_graph_column(encoding, kLaplacianColumns, k);
    if (k + 1 >= laplacian.size()) {
      CHECK(dot(v, v) == 0);
      continue;
    }
    const double value = dot(v, times(laplacian, v));
    CHECK(is_multiple(times(laplacian, v), value, v));
    CHECK(value > previous - kTolerance);
    CHECK(follows_sign_rule(v));
    for (size_t j = 0; j <= k; ++j)
      CHECK(std::abs(dot(v, second_graph_column(encoding, kLaplacianColumns, j)) - (j == k)) < kTolerance);
    previous = value;
  }
}

void check_svd(const Definitions& matrices, const std::vector<float>& encoding) {
  double previous = INFINITY, squares = 0;
  for (int k = 0; k < kSingularPairs; ++k) {
    const Vector u = second_graph_column(encoding, kSvdColumns, k),
                 v = second_graph_column(encoding, kSvdColumns, kSingularPairs + k);
    const double sigma = dot(u, u);
    CHECK(is_multiple(times(matrices.looped, v), sigma, u));
    CHECK(is_multiple(times(matrices.looped_transposed, u), sigma, v));
    CHECK(sigma < previous + kTolerance);
    CHECK(follows_sign_rule(u));
    previous = sigma;
    squares += sigma * sigma;
  }
  if (matrices.looped.size() > kSingularPairs) return;
  for (const Vector& row : matrices.looped) squares -= dot(row, row);
  CHECK(std::abs(squares) < kTolerance);  // with every pair present, they make up the whole matrix
}

void check_walk(const Matrix& walk, const std::vector<float>& encoding) {
  bool equal = true;
  for (size_t node = 0; node < walk.size(); ++node) {
    Vector x(walk.size());
    x[node] = 1;
    for (int step = 0; step < kWalkSteps; ++step) {
      x = times(walk, x);
      equal = equal && std::abs(encoding[(node + 1) * kWalkSteps + step] - x[node]) < 1e-7;
    }
  }
  CHECK(equal);
}

TEST_CASE("encodings meet their definitions on directed graphs from empty to complete, on any thread count") {
  Random random(1, Purpose::generated_data);
  GraphSet graphs;
  for (const int nodes : {1, 2, 3, 4, 5, 8, 9, 10, 23}) {
    for (const double density : {0.0, 0.08, 0.3, 1.0}) {
      CAPTURE(nodes);
      CAPTURE(density);
      const Graph graph = graph_where(nodes, [&](int, int) { return random.uniform() < density; });
      const NodeEncodings encodings = encode(graph);
      const Definitions matrices(graph);
      check_laplacian(matrices.laplacian, encodings.laplacian);
      check_svd(matrices, encodings.svd);
      check_walk(matrices.walk, encodings.random_walk);
      graphs.add(graph);
    }
  }
  NodeEncodings serial, parallel;
  add_encodings(graphs, kAll, 1, serial);
  add_encodings(graphs, {.svd = true}, 3, parallel);
  CHECK(parallel.laplacian.empty());
  add_encodings(graphs, kAll, 3, parallel);
  CHECK(serial.laplacian == parallel.laplacian);
  CHECK(serial.svd == parallel.svd);
  CHECK(serial.random_walk == parallel.random_walk);
}

TEST_CASE("a path has its known vectors, and its mirrored halves tie in favour of the first") {
  for (int n = 10; n <= 30; ++n) {
    const NodeEncodings encodings = encode(graph_where(n, [](int s, int t) { return std::abs(s - t) == 1; }));
    for (int k = 1; k <= kLaplacianColumns; ++k) {
      Vector expected(n);
      for (int i = 0; i < n; ++i)
        expected[i] = std::cos(kPi * k * i / (n - 1)) * (i % (n - 1) ? std::sqrt(2) : 1);
      const double scale = (follows_sign_rule(expected) ? 1 : -1) / std::sqrt(n - 1);
      CHECK(is_multiple(second_graph_column(encodings.laplacian, kLaplacianColumns, k - 1), scale, expected));
    }
    for (int k = 1; k <= kSingularPairs; ++k) {
      Vector expected(n);
      for (int i = 0; i < n; ++i) expected[i] = std::sin(kPi * k * (i + 1) / (n + 1));
      const double sigma = 1 + 2 * std::cos(kPi * k / (n + 1));
      const double scale = (follows_sign_rule(expected) ? 1 : -1) * std::sqrt(2 * sigma / (n + 1));
      CHECK(is_multiple(second_graph_column(encodings.svd, kSvdColumns, k - 1), scale, expected));
    }
  }
}

TEST_CASE("a triangle returns a walk with probability (1 + 2 (-1/2)^k) / 3, and has one singular pair") {
  const NodeEncodings encodings = encode(graph_where(3, [](int, int) { return true; }));
  const Vector ones(3, 1);
  for (int k = 1; k <= kWalkSteps; ++k) {
    CHECK(is_multiple(second_graph_column(encodings.random_walk, kWalkSteps, k - 1),
                      (1 + 2 * std::pow(-0.5, k)) / 3, ones));
  }
  for (int k = 0; k < kSvdColumns; ++k) {
    CHECK(is_multiple(second_graph_column(encodings.svd, kSvdColumns, k), k % kSingularPairs == 0, ones));
  }
}

}  // namespace
}  // namespace graft
