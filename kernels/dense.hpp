#pragma once

#include "kernels/core/device.hpp"
#include "kernels/dense/block.hpp"
#include "kernels/dense/product.hpp"

namespace infogeo {

/// What the bits of a batched product may depend on. They never depend on the number of threads, on the size
/// of the batch, or on an item's place in it.
enum class GemmRounding {
  /// On the whole item. This is the fastest for many small matrices.
  by_item,
  /// On a fixed tile of the item, and on a GPU only on the entry's own row and column. Threads share the
  /// tiles, so this is the fastest for a few large matrices.
  by_tile
};

/// Dense linear algebra for all subjects, on row-major matrices. Calls are queued on the device's stream. The
/// same shapes give the same bits on any number of threads. A block may have no rows; each extent is below
/// 2^31. Where beta is 0, `out` is not read.
template <std::floating_point Real>
struct DenseKernels {
  using In = Block<const Real>;
  using Out = Block<Real>;

  virtual ~DenseKernels() = default;

  /// out = alpha a b + beta out, where `a` and `b` may be transposed.
  void gemm(In a, In b, Out out, Real alpha = 1, Real beta = 0) {
    const Index depth = a.is_transposed ? a.rows : a.columns;
    if (out.size() == 0) return;
    depth == 0 ? scale(out, beta) : multiply_blocks(a, b, depth, out, alpha, beta);
  }
  /// out = alpha op(a) op(b) + beta out for each item of a batch.
  void gemm_batched(Index items, const Product<Real>& product, GemmRounding rounding = GemmRounding::by_item,
                    Real alpha = 1, Real beta = 0) {
    if (items == 0) return;
    const bool is_plain = rounding == GemmRounding::by_item && alpha == 1 && beta == 0;
    is_plain ? multiply_items(items, product) : multiply_tiles(items, product, alpha, beta);
  }
  /// The lower triangle of out = alpha a^T a + beta out: m n^2 flops for m rows of n. The upper is undefined.
  void syrk(In a, Out out, Real alpha = 1, Real beta = 1) {
    if (out.size() == 0) return;
    a.rows == 0 ? scale(out, beta) : add_gram(a, out, alpha, beta);
  }

  /// The lower triangle of a symmetric matrix becomes its Cholesky factor. `status` gets 0 if it has one.
  virtual void potrf(Out matrix, int* status) = 0;
  /// rows <- rows lower^-1, where `lower` may be transposed.
  virtual void trsm(Out rows, In lower) = 0;
  /// The eigenvalues of a symmetric matrix, ascending. The matrix, whose stride is its width, is lost or
  /// becomes the vectors, one a row. `status` gets 0 if the matrix is finite and the method converged.
  virtual void eigh(Out matrix, bool with_vectors, Real* values, int* status) = 0;

 private:
  // No argument of these is empty.
  virtual void multiply_blocks(In a, In b, Index depth, Out out, Real alpha, Real beta) = 0;
  virtual void multiply_items(Index items, const Product<Real>& product) = 0;
  virtual void multiply_tiles(Index items, const Product<Real>& product, Real alpha, Real beta) = 0;
  virtual void add_gram(In a, Out out, Real alpha, Real beta) = 0;
  virtual void scale(Out out, Real beta) = 0;
};

/// The base of the kernel families whose users also need dense algebra on the same device.
template <std::floating_point Real>
class BuiltOnDense {
 public:
  explicit BuiltOnDense(Device& device) : device_(device) {}

  DenseKernels<Real>& dense() const { return device_.dense<Real>(); }

 private:
  Device& device_;
};

}  // namespace infogeo
