#include "data/encodings/lanczos.hpp"

#include <Spectra/SymEigsSolver.h>

#include <cmath>
#include <numeric>

namespace graft {
namespace {

// A with one more row and column, for an eigenvalue of 1/2. Spectra loses orthogonality if it starts from an
// eigenvector, as any start is on a complete or an empty graph; with a share in that row, no start is one.
struct Bordered {
  using Scalar = double;

  const MatrixProduct& product;
  size_t size;

  Eigen::Index rows() const { return static_cast<Eigen::Index>(size) + 1; }
  void perform_op(const double* x, double* y) const {
    product({x, size}, {y, size});
    y[size] = x[size] / 2;
  }
};

// Spectra hands out converged pairs only.
struct Solver : Spectra::SymEigsSolver<Bordered> {
  using SymEigsSolver::SymEigsSolver;

  std::vector<Eigenpair> ritz_pairs() const {
    const Spectra::TridiagEigen<double> projected(m_fac.matrix_H());
    const auto order = Spectra::argsort(Spectra::SortRule::LargestAlge, projected.eigenvalues(), m_ncv);
    std::vector<Eigenpair> pairs(m_nev);
    for (int index = 0; index < m_nev; ++index) {
      Eigen::VectorXd vector = m_fac.matrix_V() * projected.eigenvectors().col(order[index]);
      vector[m_n - 1] = 0;
      vector.normalize();
      pairs[index] = {projected.eigenvalues()[order[index]], {vector.begin(), vector.end() - 1}};
    }
    return pairs;
  }
};

}  // namespace

std::vector<Eigenpair> lanczos(const MatrixProduct& product, std::vector<double> start,
                               const LanczosRun& run) {
  Bordered matrix{product, start.size()};
  start.push_back(std::sqrt(std::inner_product(start.begin(), start.end(), start.begin(), 0.0)));
  Solver solver(matrix, run.count, run.basis);
  solver.init(start.data());
  solver.compute(Spectra::SortRule::LargestAlge, run.restarts, run.tolerance);
  return solver.ritz_pairs();
}

}  // namespace graft
