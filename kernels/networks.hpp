#pragma once

#include <variant>

#include "kernels/networks/factors.hpp"
#include "kernels/networks/normalisation.hpp"
#include "kernels/networks/outputs.hpp"
#include "kernels/networks/tangents.hpp"
#include "kernels/networks/updates.hpp"

namespace infogeo {

struct PolicyKernels;

template <class Real>
using NetworkCells =
    std::variant<cells::Fill<Real>, cells::Scale<Real>, cells::Add<Real>, cells::AddSquare<Real>,
                 cells::Gather<Real>, cells::Mirror<Real>, cells::Outer<Real>, cells::Activate<Real>,
                 cells::TimesSlope<Real>, cells::LogCosh<Real>, cells::Centre<Real>,
                 cells::MomentumStep<Real>, cells::AdaptiveStep<Real>, cells::TrustedStep<Real>,
                 cells::TakeMoments<Real>, cells::Normalise<Real>, cells::Denormalise<Real>,
                 cells::AffineGradient<Real>, cells::FoldNormalisation<Real>, cells::Contract<Real>,
                 cells::AddWeightedRows<Real>, cells::RankVectors<Real>, cells::MixTangents<Real>,
                 cells::PlaneDistance<Real>, cells::AddFromBuckets<Real>, cells::DivideDamped<Real>>;

template <class Real>
using NetworkRows =
    std::variant<rows::Score<Real>, rows::SampleDeltas<Real>, rows::ExactDeltas<Real>,
                 rows::TimesMetric<Real>, rows::Damp<Real>, rows::Whitener<Real>, rows::CheckPivots<Real>,
                 rows::ColumnSums<Real>, rows::Dots<Real>, rows::SumBuckets<Real>>;

/// The kernels of networks and their Fisher blocks. Calls are queued on the device's stream. The same shapes
/// give the same bits on any number of threads. A block may have no rows; each extent is below 2^31.
template <std::floating_point Real>
struct NetworkKernels {
  using In = Block<const Real>;
  using Out = Block<Real>;

  virtual ~NetworkKernels() = default;

  /// out = alpha a b + beta out. With a beta of 0, `out` is not read, here and below.
  void multiply(In a, In b, Out out, Real alpha = 1, Real beta = 0) {
    const Index depth = a.is_transposed ? a.rows : a.columns;
    if (depth == 0) return scale_alone(out, beta);
    if (out.size() > 0) gemm(a, b, depth, out, alpha, beta);
  }
  /// The lower triangle of out = alpha a^T a + beta out: m n^2 flops for m rows of n. The upper is undefined.
  void add_gram(In a, Out out, Real alpha = 1, Real beta = 1) {
    a.rows == 0 ? scale_alone(out, beta) : syrk(a, out, alpha, beta);
  }

  /// The lower triangle of a symmetric matrix becomes its Cholesky factor. `status` gets 0 if it has one.
  void cholesky(Out matrix, int* status) {
    potrf(matrix, status);
    for_each_row(rows::CheckPivots<Real>{{matrix.some_rows(0, 1)}, status});
  }
  /// rows <- rows lower^-1, where `lower` may be transposed.
  virtual void divide(Out rows, In lower) = 0;
  /// The values ascend. The matrix, whose stride is its width, is lost or becomes the vectors, one a row.
  /// `status` gets 0 if the matrix is finite and the method converged.
  virtual void eigen(Out matrix, bool with_vectors, Real* values, int* status) = 0;

  virtual void dot(View<const Real> a, const Real* b, double* out) = 0;
  virtual void for_each_cell(const NetworkCells<Real>& operation) = 0;
  virtual void for_each_row(const NetworkRows<Real>& operation) = 0;

  /// What policies add to networks.
  virtual PolicyKernels& policies() = 0;

 private:
  virtual void gemm(In a, In b, Index depth, Out out, Real alpha, Real beta) = 0;
  virtual void syrk(In a, Out out, Real alpha, Real beta) = 0;
  virtual void potrf(Out matrix, int* status) = 0;

  void scale_alone(Out out, Real beta) {
    if (beta == 0) return for_each_cell(cells::Fill<Real>{{out}});
    for_each_cell(cells::Scale<Real>{{out}, beta, out});
  }
};

}  // namespace infogeo
