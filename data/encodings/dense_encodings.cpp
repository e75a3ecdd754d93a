#include "data/encodings/dense_encodings.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "data/encodings/node_encodings.hpp"

namespace graft {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Rows = Eigen::Map<Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

// Symmetric atoms have entries of equal magnitude, and rounding must not decide which is the largest.
constexpr double kTie = 1e-6;
// A squared singular value this far below the largest is a rounded zero.
constexpr double kDenseNegligible = 1e-12;

std::span<const double> entries(const VectorXd& vector) {
  return {vector.data(), vector.data() + vector.size()};
}

// Eigenvalues rise.
Eigen::SelfAdjointEigenSolver<MatrixXd> decompose(const MatrixXd& symmetric) {
  Eigen::SelfAdjointEigenSolver<MatrixXd> solver(symmetric);
  if (solver.info() != Eigen::Success) throw std::runtime_error("a graph's eigenvectors did not converge");
  return solver;
}

// x D^-1/2 S D^-1/2
MatrixXd times_normalised_adjacency(const MatrixXd& x, const AdjacencyView& adjacency) {
  MatrixXd product = MatrixXd::Zero(x.rows(), x.cols());
  for (int node = 0; node < x.cols(); ++node) {
    const double degree = adjacency.degree(node);
    for (const int neighbour : adjacency.row(node)) {
      product.col(node) += x.col(neighbour) * (1 / std::sqrt(degree * adjacency.degree(neighbour)));
    }
  }
  return product;
}

}  // namespace

double conventional_sign(std::span<const double> vector) {
  const auto magnitude = [](double x) { return std::abs(x); };
  const double largest = magnitude(std::ranges::max(vector, {}, magnitude)) * (1 - kTie);
  return *std::ranges::find_if(vector, [&](double x) { return magnitude(x) >= largest; }) < 0 ? -1 : 1;
}

void dense_laplacian(const AdjacencyView& undirected, std::span<float> rows) {
  const int nodes = undirected.nodes();
  Rows out(rows.data(), nodes, kLaplacianColumns);
  const MatrixXd identity = MatrixXd::Identity(nodes, nodes);
  const auto solver = decompose(identity - times_normalised_adjacency(identity, undirected));
  for (int column = 0; column < std::min(kLaplacianColumns, nodes - 1); ++column) {
    const VectorXd vector = solver.eigenvectors().col(column + 1);
    out.col(column) = (conventional_sign(entries(vector)) * vector).cast<float>();
  }
}

// With M = A + I, the eigenvectors of M Mᵀ are U and its eigenvalues Σ², and V = Mᵀ U / Σ.
// Squaring costs accuracy only in the small singular values, which are not wanted.
void dense_svd(const GraphView& graph, std::span<float> rows) {
  Rows out(rows.data(), graph.nodes, kSvdColumns);
  MatrixXd gram = MatrixXd::Zero(graph.nodes, graph.nodes);
  for (int node = 0; node < graph.nodes; ++node) {
    gram(node, node) += 1;
    for (const int source : graph.incoming.row(node)) {
      gram(source, node) += 1;
      gram(node, source) += 1;
      for (const int other : graph.incoming.row(node)) gram(other, source) += 1;
    }
  }
  const auto solver = decompose(gram);
  const int last = graph.nodes - 1;
  for (int pair = 0; pair < std::min(kSingularPairs, graph.nodes); ++pair) {
    const double squared = solver.eigenvalues()[last - pair];
    if (squared < kDenseNegligible * solver.eigenvalues()[last]) break;
    const double sigma = std::sqrt(squared);
    VectorXd u = solver.eigenvectors().col(last - pair);
    u *= conventional_sign(entries(u)) * std::sqrt(sigma);
    for (int node = 0; node < graph.nodes; ++node) {
      double sum = u[node];
      for (const int source : graph.incoming.row(node)) sum += u[source];
      out(node, pair) = static_cast<float>(u[node]);
      out(node, kSingularPairs + pair) = static_cast<float>(sum / sigma);
    }
  }
}

// Powers of D⁻¹S have the diagonals of those of the symmetric N = D^-1/2 S D^-1/2, and entry i of
// N^(a+b)'s is column i of N^a times column i of N^b: one product gives two steps.
void dense_random_walk(const GraphView& graph, std::span<float> rows) {
  Rows out(rows.data(), graph.nodes, kWalkSteps);
  static_assert(kWalkSteps % 2 == 0);
  MatrixXd power = MatrixXd::Identity(graph.nodes, graph.nodes);
  for (int step = 0; step < kWalkSteps; step += 2) {
    MatrixXd next = times_normalised_adjacency(power, graph.undirected);
    for (int node = 0; node < graph.nodes; ++node) {
      out(node, step) = static_cast<float>(power.col(node).dot(next.col(node)));
      out(node, step + 1) = static_cast<float>(next.col(node).dot(next.col(node)));
    }
    power = std::move(next);
  }
}

}  // namespace graft
