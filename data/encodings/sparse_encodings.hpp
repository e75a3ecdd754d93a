// The two spectral encodings of a large graph, from products with its adjacency, which is never copied.
// Each function fills `rows`, a row per node, which start as zeros. The bits do not depend on `threads`.
// It returns false if its work ran out first: the vectors are then smooth and finite, but approximate.
#pragma once

#include <cstdint>
#include <span>

#include "data/graph_set.hpp"

namespace graft {

inline constexpr int kFewestSparseNodes = 200;  // for fewer, dense algebra is as quick
// In nodes and adjacency entries. Over less, threads that meet after each product mostly wait.
inline constexpr int64_t kWorthThreads = 1'000'000;

// For at least kFewestSparseNodes.
bool sparse_laplacian(const AdjacencyView& undirected, int threads, std::span<float> rows);
bool sparse_svd(const GraphView& graph, int threads, std::span<float> rows);

// As if each connected component, of whatever size, were a graph of its own.
bool laplacian_by_component(const AdjacencyView& undirected, int threads, std::span<float> rows);

}  // namespace graft
