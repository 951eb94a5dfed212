#pragma once

// Singular values and rotations of one item, on the host.

#include "engine/maths/linear_algebra.hpp"

namespace infogeo {

/// left diag(values) right^T, with as many values as the shorter side is long, the largest first.
struct SingularSystem {
  Matrix left;
  Vector values;
  Matrix right;

  /// How many values exceed this fraction of the largest.
  Index rank(double fraction) const;
  /// The nearest matrix with orthonormal columns.
  Matrix polar() const { return times(left, right.transpose()); }
};

SingularSystem singular_system(const Matrix& a);

/// The SVD of a data matrix of any size, without the values that rounding hides: those below about 1e-6
/// of the largest, or below what numbers with a spacing of `epsilon` can tell. Each right vector's largest
/// entry is positive.
SingularSystem principal_axes(const Matrix& rows, double epsilon);

/// The first `columns` columns of an orthogonal matrix that starts with a basis of a's.
Matrix extended_basis(const Matrix& a, Index columns);

/// The rotation Q with the largest sum of Q(i, j) a(i, j).
struct NearestRotation {
  Matrix rotation;
  double sum;
  /// By how much the sum falls, at least, in a quarter turn. At 0 others are as near.
  double margin;
};
NearestRotation nearest_rotation(const Matrix& a);

double determinant_of(const Matrix& a);
Matrix exp_of_skew(const Matrix& skew);

struct RotationLogarithm {
  Matrix skew;
  double largest_angle = 0;
};
/// The logarithm of the rotation I + gap. Given so, tiny angles keep their digits.
RotationLogarithm log_of_rotation(const Matrix& gap);

/// The X with G X + X G = right, for a symmetric G. It has no part where that equation is singular.
Matrix solve_lyapunov(const Matrix& symmetric, const Matrix& right);

/// sin(x) / x
inline double sinc(double x) { return x == 0 ? 1 : std::sin(x) / x; }
/// f(sqrt(A)), for a positive semidefinite A.
Matrix function_of_root(const Eigensystem& a, double (*f)(double));

}  // namespace infogeo
