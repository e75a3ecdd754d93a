#include "data/encodings/sparse_encodings.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "data/encodings/components.hpp"
#include "data/encodings/dense_encodings.hpp"
#include "data/encodings/eigenpairs.hpp"
#include "data/encodings/node_encodings.hpp"
#include "data/encodings/share_threads.hpp"

namespace graft {
namespace {

// A squared singular value this far below the largest is a rounded zero.
constexpr double kSparseNegligible = 1e-10;

// Under a minute of one core, unless the graph is huge.
int64_t affordable_products(int64_t nodes, int64_t entries) {
  return std::max<int64_t>(1500, 10'000'000'000 / (4 * nodes + entries));
}

double affordable_tolerance(int64_t nodes, int64_t entries) {
  return nodes + entries < 1'000'000 ? 1e-6 : 1e-4;
}

void for_each_row(int rows, int64_t entries, int threads, const auto& body) {
  constexpr int kBlock = 512;
  const auto run = [&](int first, int end) {
    for (int row = first; row < end; ++row) body(row);
  };
  if (threads <= 1 || rows + entries < kWorthThreads) return run(0, rows);
  parallel_for((rows + kBlock - 1) / kBlock, threads,
               [&](int block) { run(block * kBlock, std::min(rows, (block + 1) * kBlock)); });
}

double sum_over(std::span<const int32_t> row, std::span<const double> x) {
  double sum = 0;
  for (const int32_t node : row) sum += x[node];
  return sum;
}

// One or more whole components of a graph. A vector over them has an entry for each of `nodes`.
struct Part {
  AdjacencyView graph;
  std::span<const int32_t> nodes;
  int64_t entries;
  std::span<double> scratch;  // one for each node of the graph; only those of `nodes` are touched

  // D^1/2 1 on one of its components: an eigenvector of D^-1/2 S D^-1/2 for the largest eigenvalue.
  Eigenpair null_vector(std::span<const int32_t> component, int64_t component_entries) const {
    Eigenpair pair{1, std::vector<double>(nodes.size())};
    for (const int32_t node : component) {
      pair.vector[std::ranges::lower_bound(nodes, node) - nodes.begin()] =
          std::sqrt(graph.degree(node) / static_cast<double>(component_entries));
    }
    return pair;
  }

  void store(const Eigenpair& pair, int column, std::span<float> rows) const {
    const double sign = conventional_sign(pair.vector);
    for (size_t place = 0; place < nodes.size(); ++place)
      rows[int64_t{nodes[place]} * kLaplacianColumns + column] =
          static_cast<float>(sign * pair.vector[place]);
  }
};

// The Laplacian's smallest eigenvectors are the largest of D^-1/2 S D^-1/2. The first is not a column.
bool encode_laplacian(const Part& part, std::vector<Eigenpair> null_vectors, int threads,
                      std::span<float> rows) {
  int column = 0;
  for (size_t index = 1; index < null_vectors.size(); ++index)
    part.store(null_vectors[index], column++, rows);
  if (column == kLaplacianColumns) return true;

  const auto size = static_cast<int>(part.nodes.size());
  std::vector<double> scales(size);
  std::ranges::transform(part.nodes, scales.begin(), [&](int32_t node) {
    return part.graph.degree(node) > 0 ? 1 / std::sqrt(part.graph.degree(node)) : 0;
  });
  const auto product = [&](std::span<const double> x, std::span<double> y) {
    for (int place = 0; place < size; ++place) part.scratch[part.nodes[place]] = scales[place] * x[place];
    for_each_row(size, part.entries, threads, [&](int place) {
      y[place] = scales[place] * sum_over(part.graph.row(part.nodes[place]), part.scratch);
    });
  };
  const Eigenpairs found = largest_eigenpairs({.product = product,
                                               .rows = size,
                                               .lower = -1,
                                               .upper = 1,
                                               .count = kLaplacianColumns - column,
                                               .known = std::move(null_vectors),
                                               .max_products = affordable_products(size, part.entries),
                                               .tolerance = affordable_tolerance(size, part.entries)});
  for (const Eigenpair& pair : found.pairs) part.store(pair, column++, rows);
  return found.converged;
}

}  // namespace

bool sparse_laplacian(const AdjacencyView& undirected, int threads, std::span<float> rows) {
  std::vector<int32_t> nodes(undirected.nodes());
  std::iota(nodes.begin(), nodes.end(), 0);
  std::vector<double> scratch(nodes.size());
  const Part whole{undirected, nodes, std::ssize(undirected.neighbours), scratch};
  const Components components(undirected);
  std::vector<Eigenpair> null_vectors;
  for (int index = 0; index < components.size() && null_vectors.size() <= kLaplacianColumns; ++index) {
    if (components.entries(index) > 0)
      null_vectors.push_back(whole.null_vector(components.nodes(index), components.entries(index)));
  }
  return encode_laplacian(whole, std::move(null_vectors), threads, rows);
}

bool laplacian_by_component(const AdjacencyView& undirected, int threads, std::span<float> rows) {
  const Components components(undirected);
  std::vector<double> scratch(undirected.nodes());
  std::atomic<bool> converged = true;
  const auto size_of = [&](int index) { return components.nodes(index).size() + components.entries(index); };
  share_threads(components.size(), threads, size_of, [&](int index, int own_threads) {
    const Part part{undirected, components.nodes(index), components.entries(index), scratch};
    if (part.nodes.size() >= kFewestSparseNodes) {
      if (!encode_laplacian(part, {part.null_vector(part.nodes, part.entries)}, own_threads, rows))
        converged = false;
    } else if (part.entries > 0) {
      std::vector<float> own(part.nodes.size() * kLaplacianColumns);
      dense_laplacian(components.subgraph(index).view(), own);
      for (size_t place = 0; place < part.nodes.size(); ++place) {
        std::copy_n(&own[place * kLaplacianColumns], kLaplacianColumns,
                    &rows[int64_t{part.nodes[place]} * kLaplacianColumns]);
      }
    }
  });
  return converged;
}

// With M = A + I, the eigenvectors of M Mᵀ are U and its eigenvalues Σ², and V = Mᵀ U / Σ.
bool sparse_svd(const GraphView& graph, int threads, std::span<float> rows) {
  const auto times_looped = [&](const AdjacencyView& adjacency, std::span<const double> x,
                                std::span<double> y) {
    for_each_row(graph.nodes, graph.edges(), threads,
                 [&](int node) { y[node] = x[node] + sum_over(adjacency.row(node), x); });
  };
  std::vector<double> between(graph.nodes);
  const auto product = [&](std::span<const double> x, std::span<double> y) {
    times_looped(graph.incoming, x, between);
    times_looped(graph.outgoing, between, y);
  };
  std::vector<double> row_sums(graph.nodes, 1);
  product(row_sums, row_sums);
  const Eigenpairs found =
      largest_eigenpairs({.product = product,
                          .rows = graph.nodes,
                          .lower = 0,
                          .upper = std::ranges::max(row_sums),
                          .count = kSingularPairs,
                          .max_products = affordable_products(graph.nodes, graph.edges()) / 2,
                          .tolerance = affordable_tolerance(graph.nodes, graph.edges())});
  for (int column = 0; column < kSingularPairs; ++column) {
    const auto& [squared, u] = found.pairs[column];
    if (squared < kSparseNegligible * found.pairs[0].value) break;
    const double sigma = std::sqrt(squared), scale = conventional_sign(u) * std::sqrt(sigma);
    times_looped(graph.incoming, u, between);
    for (int64_t node = 0; node < graph.nodes; ++node) {
      rows[node * kSvdColumns + column] = static_cast<float>(scale * u[node]);
      rows[node * kSvdColumns + kSingularPairs + column] = static_cast<float>(scale * between[node] / sigma);
    }
  }
  return found.converged;
}

}  // namespace graft
