// A small graph's encodings by dense float64 algebra, which is cubic in its nodes for the two decompositions.
// Each function fills `rows`, a row per node, which start as zeros.
#pragma once

#include <span>

#include "data/graph_set.hpp"

namespace graft {

// The factor, 1 or -1, that makes a vector's first entry of largest magnitude positive.
double conventional_sign(std::span<const double> vector);

void dense_laplacian(const AdjacencyView& undirected, std::span<float> rows);
void dense_svd(const GraphView& graph, std::span<float> rows);
void dense_random_walk(const GraphView& graph, std::span<float> rows);

}  // namespace graft
