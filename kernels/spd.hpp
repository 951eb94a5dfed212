#pragma once

#include "kernels/matrices/rows.hpp"

namespace infogeo {

/// LAPACK's workspace for a larger matrix no longer counts in 32 bits.
constexpr Index largest_matrix = 16384;

/// A function of a symmetric matrix's eigenvalues.
struct SpectralFunction {
  enum Kind { identity, exp, log, sqrt, inverse_sqrt, power };

  Kind kind = identity;
  double exponent = 1;

  constexpr bool needs_positive() const { return kind >= log; }
};

/// Users' n x n matrices. One that is symmetric to rounding is replaced by the mean of it and its transpose.
template <class Real>
struct SymmetricInput {
  Rows<const Real> matrices;
  Index count = 0;
  int n = 0;
  /// The spacing of the numbers that they were stored in or are computed in, whichever is wider.
  Real epsilon = 0;
  Status* statuses = nullptr;  // one for each, overwritten
};

/// What is wanted of a matrix U^T diag(values) U. Any may be null.
template <class Real>
struct Spectrum {
  Rows<Real> matrix;   // symmetric bit for bit
  Rows<Real> vectors;  // U: an eigenvector a row, in no particular order
  Rows<Real> values;
};

/// A factored matrix is three n x n matrices end to end: A, its lower Cholesky factor L, and W = L^-1.
struct Factored {
  enum Part { matrix, lower, whitener, parts };
};

/// Batches of symmetric matrices. Calls are queued on the device's stream, and outputs overlap no input.
/// An item's result depends on the item alone, not on its neighbours or the size of the batch.
template <std::floating_point Real>
struct SpdKernels {
  virtual ~SpdKernels() = default;

  /// f(A), with f(lambda) as its values. An item that is refused gets NaN. About 10 n^3 flops.
  /// Small eigenvalues of a graded matrix D H D, and logarithms near the identity, keep their relative
  /// accuracy.
  virtual void decompose(const SymmetricInput<Real>& input, SpectralFunction function,
                         const Spectrum<Real>& out) = 0;

  /// An item that is refused is replaced by the identity. About 2/3 n^3 flops.
  virtual void factor(const SymmetricInput<Real>& input, Rows<Real> factored) = 0;

  /// For factored A and B: log(W_A B W_A^T), and its norm, which is the affine distance. It keeps its
  /// relative accuracy as B nears A. About 3 n^3 flops for `distances` alone; they may be null.
  virtual void relate(const Pairs<Real>& pairs, int n, const Spectrum<Real>& out, Real* distances) = 0;

  /// For square X and Y: the orthogonal Q that takes Q Y nearest to X, and how near, which is the Wasserstein
  /// distance of X^T X and Y^T Y. Either may be null. Q is NaN where X Y^T is singular. If the matrices are
  /// graded, it must be by rows.
  virtual void align(const Pairs<Real>& pairs, int n, Rows<Real> rotations, Real* distances) = 0;
};

}  // namespace infogeo
