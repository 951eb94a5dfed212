#pragma once

// The BLAS and LAPACK routines in use, by precision. Matrices are n x n unless they are Blocks. LAPACK reads
// ours by columns, so it sees their transposes.

#include <cblas.h>
#include <lapack.h>

#include <type_traits>
#include <vector>

#include "kernels/cpu/scratch.hpp"
#include "kernels/dense/block.hpp"

namespace infogeo::cpu {

// Fortran's hidden string lengths make LAPACK's names macros, which cannot be passed as values.
#define INFOGEO_BY_PRECISION(prefix, routine, ...) \
  if constexpr (std::is_same_v<Real, float>) {     \
    prefix##s##routine(__VA_ARGS__);               \
  } else {                                         \
    prefix##d##routine(__VA_ARGS__);               \
  }

/// Those that return a bool say whether they succeeded.
template <class Real>
class Lapack {
 public:
  /// out = alpha a b + beta out, where `a` and `b` may be transposed.
  static void gemm(Block<const Real> a, Block<const Real> b, Block<Real> out, Real alpha, Real beta) {
    INFOGEO_BY_PRECISION(cblas_, gemm, CblasRowMajor, form(a.is_transposed), form(b.is_transposed), out.rows,
                         out.columns, a.is_transposed ? a.rows : a.columns, alpha, a.data, a.stride, b.data,
                         b.stride, beta, out.data, out.stride)
  }
  /// out = op(a) op(b), for matrices with no gaps between their rows.
  static void gemm(const Real* a, bool transpose_a, const Real* b, bool transpose_b, Real* out, int rows,
                   int width, int depth) {
    gemm(gemm_operand(a, transpose_a, rows, depth), gemm_operand(b, transpose_b, depth, width),
         {out, rows, width}, 1, 0);
  }

  /// The lower triangle of out = alpha a^T a + beta out.
  static void syrk(Block<const Real> a, Block<Real> out, Real alpha, Real beta) {
    INFOGEO_BY_PRECISION(cblas_, syrk, CblasRowMajor, CblasLower, CblasTrans, a.columns, a.rows, alpha,
                         a.data, a.stride, beta, out.data, out.stride)
  }

  /// rows <- rows lower^-1, where `lower` may be transposed.
  static void trsm(Block<Real> rows, Block<const Real> lower) {
    INFOGEO_BY_PRECISION(cblas_, trsm, CblasRowMajor, CblasRight, CblasLower, form(lower.is_transposed),
                         CblasNonUnit, rows.rows, rows.columns, 1, lower.data, lower.stride, rows.data,
                         rows.stride)
  }

  /// b <- op(lower) b or b op(lower), by rows.
  static void trmm(CBLAS_SIDE side, const Real* lower, bool transpose, Real* b, int n) {
    INFOGEO_BY_PRECISION(cblas_, trmm, CblasRowMajor, side, CblasLower, form(transpose), CblasNonUnit, n, n,
                         1, lower, n, b, n)
  }

  /// (x, y) <- (c x + s y, c y - s x)
  static void rot(Real* x, Real* y, int n, Real c, Real s) {
    INFOGEO_BY_PRECISION(cblas_, rot, n, x, 1, y, 1, c, s)
  }

  static Real nrm2(const Real* x, int n) { INFOGEO_BY_PRECISION(return cblas_, nrm2, n, x, 1) }

  /// The lower triangle of `a`, by rows, becomes its Cholesky factor.
  static bool potrf(Real* a, int n) { return potrf(a, n, n); }
  static bool potrf(Real* a, int n, int stride) {
    int info = 0;
    INFOGEO_BY_PRECISION(LAPACK_, potrf, "U", &n, a, &stride, &info)
    return info == 0;
  }

  static bool trtri(Real* lower, int n) {
    int info = 0;
    INFOGEO_BY_PRECISION(LAPACK_, trtri, "U", "N", &n, lower, &n, &info)
    return info == 0;
  }

  /// The values ascend, and the rows of `a` become the eigenvectors if asked.
  bool syevd(Real* a, Real* values, int n, bool with_vectors) {
    int info = 0;
    const int size = reserve(2 * n * n + 70 * n + 1);
    const int integers = 5 * n + 3;
    integers_.resize(integers);
    INFOGEO_BY_PRECISION(LAPACK_, syevd, with_vectors ? "V" : "N", "L", &n, a, &n, values, work_.data(),
                         &size, integers_.data(), &integers, &info)
    return info == 0;
  }

  /// One-sided Jacobi (Drmac and Veselic, 2008) on the rows of `g`, as `orthogonalise` does in lanes.
  bool gesvj(Real* g, Real* follower, Real* lengths, int n) {
    int info = 0;
    const int size = reserve(2 * n + 6);
    INFOGEO_BY_PRECISION(LAPACK_, gesvj, "G", "U", follower != nullptr ? "V" : "N", &n, &n, g, &n, lengths,
                         &n, follower != nullptr ? follower : g, &n, work_.data(), &size, &info)
    for (int k = 0; k < n; ++k) lengths[k] *= *work_.data();
    return info == 0;
  }

  /// The same but for rounding of the largest value, and several times faster. `follower` comes transposed.
  bool gesdd(Real* g, Real* follower, Real* lengths, int n) {
    int info = 0;
    const int size = reserve(5 * n * n + 70 * n);
    integers_.resize(8 * n);
    INFOGEO_BY_PRECISION(LAPACK_, gesdd, "O", &n, &n, g, &n, lengths, g, &n, follower, &n, work_.data(),
                         &size, integers_.data(), &info)
    return info == 0;
  }

 private:
  static CBLAS_TRANSPOSE form(bool transpose) { return transpose ? CblasTrans : CblasNoTrans; }

  int reserve(int size) {
    work_.reserve(size);
    return size;
  }

  Scratch<Real> work_;
  std::vector<int> integers_;
};

#undef INFOGEO_BY_PRECISION

}  // namespace infogeo::cpu
