#include "engine/maths/linear_algebra.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/QR>
#include <algorithm>
#include <vector>

namespace infogeo {

Vector flat(const Matrix& matrix) { return matrix.transpose().reshaped(); }

Matrix unflat(const Vector& values, Index rows) {
  return values.reshaped(values.size() / rows, rows).transpose();
}

Vector joined(const Vector& first, const Vector& second) {
  Vector both(first.size() + second.size());
  both << first, second;
  return both;
}

Matrix times(const Matrix& a, const Matrix& b) { return a * b; }

Matrix congruent(const Matrix& g, const Matrix& a) { return symmetrised(times(times(g, a), g.transpose())); }

Matrix gram_of(const Matrix& a) {
  Matrix lower = Matrix::Zero(a.cols(), a.cols());
  lower.triangularView<Eigen::Lower>() = a.transpose() * a;
  return lower.selfadjointView<Eigen::Lower>();
}

Matrix cholesky(const Matrix& a) {
  const Eigen::LLT<Matrix> factors(a);
  if (factors.info() != Eigen::Success) return Matrix::Constant(a.rows(), a.cols(), NAN);
  return factors.matrixL();
}

Matrix inverse_of_lower(const Matrix& lower) {
  return lower.triangularView<Eigen::Lower>().solve(Matrix::Identity(lower.rows(), lower.cols()));
}

Matrix inverse_of_positive(const Matrix& a) { return gram_of(inverse_of_lower(cholesky(a))); }

double log_determinant(const Matrix& positive) {
  return 2 * cholesky(positive).diagonal().unaryExpr([](double x) { return std::log(x); }).sum();
}

double invert_positive(Eigen::Map<Matrix> matrix) {
  const Eigen::LLT<Matrix> factor(matrix);
  if (factor.info() != Eigen::Success) return NAN;
  double log_det = 0;
  for (Index i = 0; i < matrix.rows(); ++i) log_det += 2 * std::log(factor.matrixLLT()(i, i));
  matrix.setIdentity();
  factor.solveInPlace(matrix);
  return log_det;
}

RowMatrix inverse_of(const RowMatrix& a) { return a.inverse(); }

double log_abs_determinant(const RowMatrix& a) {
  return a.partialPivLu().matrixLU().diagonal().cwiseAbs().array().log().sum();
}

Eigensystem eigensystem(const Matrix& symmetric, bool with_vectors) {
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(
      symmetric, with_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  return {solver.info() == Eigen::Success ? solver.eigenvalues() : nan_vector(symmetric.rows()),
          with_vectors ? solver.eigenvectors() : Matrix()};
}

// Householder's method is accurate row by row if the large rows come first (Cox and Higham, 1998). Eigen's
// own solve would drop the small pivots.
Matrix least_squares(const Matrix& a, const Matrix& b) {
  if (!a.allFinite()) return Matrix::Constant(a.cols(), b.cols(), NAN);
  std::vector<std::pair<double, Index>> order;
  for (Index i = 0; i < a.rows(); ++i) order.emplace_back(-a.row(i).cwiseAbs().maxCoeff(), i);
  std::ranges::sort(order);
  Matrix sorted_a = a;
  Matrix sorted_b = b;
  for (Index i = 0; i < a.rows(); ++i) {
    sorted_a.row(i) = a.row(order[i].second);
    sorted_b.row(i) = b.row(order[i].second);
  }
  const Eigen::ColPivHouseholderQR<Matrix> qr(sorted_a);
  const Index n = a.cols();
  sorted_b.applyOnTheLeft(qr.householderQ().setLength(n).adjoint());
  const Matrix inverse = inverse_of_lower(qr.matrixR().topRows(n).transpose());
  return qr.colsPermutation() * times(inverse.transpose(), sorted_b.topRows(n));
}

Index rank_of(const Matrix& a) { return Eigen::ColPivHouseholderQR<Matrix>(a).setThreshold(1e-10).rank(); }

Vector softmax(const Vector& logarithms) {
  const double most = logarithms.maxCoeff();
  // Eigen's exponential never gives 0.
  const Vector weights = logarithms.unaryExpr([most](double x) { return std::exp(x - most); });
  return weights / weights.sum();
}

}  // namespace infogeo
