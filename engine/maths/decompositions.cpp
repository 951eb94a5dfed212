#include "engine/maths/decompositions.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <Eigen/SVD>
#include <numbers>

namespace infogeo {
namespace {

SingularSystem of_square(const Matrix& a) {
  const Eigen::JacobiSVD<Matrix, Eigen::NoQRPreconditioner> svd(a, Eigen::ComputeFullU | Eigen::ComputeFullV);
  return {svd.matrixU(), svd.singularValues(), svd.matrixV()};
}

SingularSystem of_tall(const Matrix& a) {
  if (a.rows() == a.cols()) return of_square(a);
  const double scale = std::max(a.cwiseAbs().maxCoeff(), std::numeric_limits<double>::min());
  const Matrix basis = extended_basis(a / scale, a.cols());
  SingularSystem system = of_square(times(basis.transpose(), a));
  system.left = times(basis, system.left);
  return system;
}

/// Faster where there are many columns, but the small values lose half their digits.
SingularSystem of_tall_by_squares(const Matrix& a) {
  const Eigensystem squares = eigensystem(gram_of(a));
  SingularSystem system{
      {}, squares.values.reverse().cwiseMax(0).cwiseSqrt(), squares.vectors.rowwise().reverse()};
  system.left = times(a, system.right) * system.values.cwiseInverse().asDiagonal();
  return system;
}

}  // namespace

Index SingularSystem::rank(double fraction) const { return (values.array() > fraction * values[0]).count(); }

SingularSystem singular_system(const Matrix& a) {
  const Index count = std::min(a.rows(), a.cols());
  if (!a.allFinite())
    return {Matrix::Constant(a.rows(), count, NAN), nan_vector(count),
            Matrix::Constant(a.cols(), count, NAN)};
  if (a.rows() >= a.cols()) return of_tall(a);
  SingularSystem system = of_tall(a.transpose());
  system.left.swap(system.right);
  return system;
}

SingularSystem principal_axes(const Matrix& rows, double epsilon) {
  const bool is_wide = rows.rows() < rows.cols();
  const double scale = std::max(rows.cwiseAbs().maxCoeff(), std::numeric_limits<double>::min());
  const Matrix tall = (is_wide ? Matrix(rows.transpose()) : rows) / scale;
  SingularSystem all = tall.cols() <= 48 ? of_tall(tall) : of_tall_by_squares(tall);
  if (is_wide) all.left.swap(all.right);
  const Index rank = all.rank(std::max(1e-6, 8 * epsilon));
  SingularSystem kept{all.left.leftCols(rank), scale * all.values.head(rank), all.right.leftCols(rank)};
  for (Index j = 0; j < rank; ++j) {
    if (kept.right.col(j).maxCoeff() >= -kept.right.col(j).minCoeff()) continue;
    kept.left.col(j) *= -1;
    kept.right.col(j) *= -1;
  }
  return kept;
}

Matrix extended_basis(const Matrix& a, Index columns) {
  return Eigen::HouseholderQR<Matrix>(a).householderQ() * Matrix::Identity(a.rows(), columns);
}

double determinant_of(const Matrix& a) {
  const Eigen::HouseholderQR<Matrix> qr(a);
  const Index reflections = (qr.hCoeffs().array() != 0).count();
  return (reflections % 2 == 0 ? 1 : -1) * qr.matrixQR().diagonal().prod();
}

NearestRotation nearest_rotation(const Matrix& a) {
  SingularSystem system = singular_system(a);
  const Index last = a.rows() - 1;
  if (determinant_of(system.polar()) < 0) {
    system.left.col(last) *= -1;
    system.values[last] *= -1;
  }
  return {system.polar(), system.values.sum(), last > 0 ? system.values.tail(2).sum() : 1};
}

Matrix function_of_root(const Eigensystem& a, double (*f)(double)) {
  const Vector values = a.values.cwiseMax(0).cwiseSqrt().unaryExpr(f);
  return times(a.vectors * values.asDiagonal(), a.vectors.transpose());
}

Matrix exp_of_skew(const Matrix& skew) {
  const Eigensystem squares = eigensystem(gram_of(skew));
  const Matrix fall = function_of_root(squares, [](double x) { return 2 * std::pow(std::sin(x / 2), 2); });
  return Matrix::Identity(skew.rows(), skew.cols()) + times(skew, function_of_root(squares, sinc)) - fall;
}

// The Schur form of a rotation has a block for each plane that it turns. A half turn may come as two blocks.
RotationLogarithm log_of_rotation(const Matrix& gap) {
  const Index n = gap.rows();
  const Eigen::RealSchur<Matrix> schur(gap);
  if (schur.info() != Eigen::Success || !gap.allFinite()) return {Matrix::Constant(n, n, NAN), NAN};
  const Matrix& t = schur.matrixT();
  RotationLogarithm logarithm{Matrix::Zero(n, n)};
  const auto turn = [&](Index from, Index to, double angle) {
    logarithm.skew += angle * times(schur.matrixU().col(to), schur.matrixU().col(from).transpose());
    logarithm.largest_angle = std::max(logarithm.largest_angle, std::abs(angle));
  };
  for (Index j = 0, reversed = -1; j < n; ++j) {
    if (j + 1 < n && t(j + 1, j) != 0) {
      turn(j, j + 1, std::atan2(t(j + 1, j) - t(j, j + 1), 2 + t(j, j) + t(j + 1, j + 1)));
      ++j;
    } else if (t(j, j) < -1) {
      if (reversed >= 0) turn(reversed, j, std::numbers::pi);
      reversed = reversed >= 0 ? -1 : j;
    }
  }
  logarithm.skew -= logarithm.skew.transpose().eval();
  return logarithm;
}

Matrix solve_lyapunov(const Matrix& symmetric, const Matrix& right) {
  const Eigensystem g = eigensystem(symmetric);
  const double negligible = 1e-13 * g.values.cwiseAbs().maxCoeff();
  Matrix x = times(g.vectors.transpose(), times(right, g.vectors));
  for (Index j = 0; j < x.cols(); ++j) {
    for (Index i = 0; i < x.rows(); ++i) {
      const double sum = g.values[i] + g.values[j];
      x(i, j) = std::abs(sum) > negligible ? x(i, j) / sum : 0;
    }
  }
  return times(g.vectors, times(x, g.vectors.transpose()));
}

}  // namespace infogeo
