#pragma once

// One item's mathematics on the host. Eigen's decompositions are slow to compile, so only one file has them.

#include <Eigen/Core>
#include <optional>

#include "kernels/core/view.hpp"

namespace infogeo {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;
/// Laid out as arrays and files are.
using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// By rows, as arrays hold it.
Vector flat(const Matrix& matrix);
Matrix unflat(const Vector& values, Index rows);
Vector joined(const Vector& first, const Vector& second);
inline Vector lone(double value) { return Vector::Constant(1, value); }
inline Vector nan_vector(Index size) { return Vector::Constant(size, NAN); }
inline Matrix symmetrised(const Matrix& a) { return (a + a.transpose()) / 2; }

/// Products that are not written out anew in each file.
Matrix times(const Matrix& a, const Matrix& b);
/// g a g^T, symmetric bit for bit.
Matrix congruent(const Matrix& g, const Matrix& a);
/// a^T a
Matrix gram_of(const Matrix& a);

/// The lower factor, or NaN unless the matrix is positive definite.
Matrix cholesky(const Matrix& a);
Matrix inverse_of_lower(const Matrix& lower);
/// NaN unless it is positive definite.
Matrix inverse_of_positive(const Matrix& a);
double log_determinant(const Matrix& positive);
/// Inverts a positive definite matrix in place, and returns its log determinant. Returns NaN for any other.
double invert_positive(Eigen::Map<Matrix> matrix);

/// These two take any square matrix, by LU decomposition.
RowMatrix inverse_of(const RowMatrix& a);
double log_abs_determinant(const RowMatrix& a);

struct Eigensystem {
  Vector values;   // ascending
  Matrix vectors;  // a column each
};
Eigensystem eigensystem(const Matrix& symmetric, bool with_vectors = true);

/// The x that minimises |a x - b|, for independent columns. Rows may differ in size by any factor.
Matrix least_squares(const Matrix& a, const Matrix& b);
Index rank_of(const Matrix& a);

/// exp(logarithms), scaled to a sum of 1.
Vector softmax(const Vector& logarithms);

}  // namespace infogeo
