// Dense float64 algebra, a graph at a time: cubic in its nodes for the two decompositions.
#include "data/encodings/node_encodings.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "data/parallel_for.hpp"

namespace graft {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Rows = Eigen::Map<Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

// Symmetric atoms have entries of equal magnitude, and rounding must not decide which is the largest.
constexpr double kTie = 1e-6;
// A squared singular value this far below the largest is a rounded zero.
constexpr double kNegligible = 1e-12;

double conventional_sign(const VectorXd& vector) {
  const double largest = vector.cwiseAbs().maxCoeff() * (1 - kTie);
  const auto first =
      std::find_if(vector.begin(), vector.end(), [&](double x) { return std::abs(x) >= largest; });
  return *first < 0 ? -1 : 1;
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

void encode_laplacian(const GraphView& graph, Rows out) {
  const MatrixXd identity = MatrixXd::Identity(graph.nodes, graph.nodes);
  const auto solver = decompose(identity - times_normalised_adjacency(identity, graph.undirected));
  for (int column = 0; column < std::min(kLaplacianColumns, graph.nodes - 1); ++column) {
    const VectorXd vector = solver.eigenvectors().col(column + 1);
    out.col(column) = (conventional_sign(vector) * vector).cast<float>();
  }
}

// With M = A + I, the eigenvectors of M Mᵀ are U and its eigenvalues Σ², and V = Mᵀ U / Σ.
// Squaring costs accuracy only in the small singular values, which are not wanted.
void encode_svd(const GraphView& graph, Rows out) {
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
    if (squared < kNegligible * solver.eigenvalues()[last]) break;
    const double sigma = std::sqrt(squared);
    VectorXd u = solver.eigenvectors().col(last - pair);
    u *= conventional_sign(u) * std::sqrt(sigma);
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
void encode_random_walk(const GraphView& graph, Rows out) {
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

}  // namespace

void add_encodings(const GraphSet& graphs, EncodingChoice choice, int threads, NodeEncodings& encodings) {
  const auto add = [&](std::vector<float>& encoding, int columns, void (*encode)(const GraphView&, Rows)) {
    if (!encoding.empty()) return;
    std::vector<float> rows(graphs.nodes() * columns);
    parallel_for(graphs.size(), threads, [&](int index) {
      const GraphView graph = graphs[index];
      encode(graph, Rows(&rows[graph.first_node * columns], graph.nodes, columns));
    });
    encoding = std::move(rows);
  };
  if (choice.laplacian) add(encodings.laplacian, kLaplacianColumns, encode_laplacian);
  if (choice.svd) add(encodings.svd, kSvdColumns, encode_svd);
  if (choice.random_walk) add(encodings.random_walk, kWalkSteps, encode_random_walk);
}

}  // namespace graft
