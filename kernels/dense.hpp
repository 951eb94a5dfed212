#pragma once

#include <variant>

#include "kernels/matrices/precision_checks.hpp"
#include "kernels/matrices/row_operations.hpp"
#include "kernels/matrices/scaled_logarithms.hpp"
#include "kernels/matrices/symmetric_operations.hpp"

namespace infogeo {

/// Each is a struct with `columns()`, whose call operator computes one cell of one item on any device.
template <class Real>
using CellOperation =
    std::variant<Combine<Real>, Gather<Real>, SquaredNorm<Real>, TopK<Real>, SumSegments<Real>,
                 CentreSignals<Real>, SampleEnergy<Real>, CheckSymmetric<Real>, Symmetrise<Real>,
                 PackTriangle<Real>, ScaleVectors<Real>, WeighByEigenvalues<Real>, ShrinkageIntensity<Real>,
                 Regularise<Real>, TakeScale<Real>, AddLogScale<Real>, LogarithmDistance<Real>,
                 FindNotFinite<Real>, FindNegative<Real>, FindUnderflow<Real>, TakeOffRounding<Real>,
                 FindLostVariance<Real>, DropRoundingVariance<Real>, FindGraded<Real>, FindCrossGraded<Real>,
                 RankChannels<Real>, MoveChannels<Real>, RefuseUnlikeDiagonals<Real>, SettleItems<Real>>;

/// Batches of plain arrays. The promises are those of SpdKernels.
template <std::floating_point Real>
struct DenseKernels {
  virtual ~DenseKernels() = default;

  virtual void for_each_cell(Index items, const CellOperation<Real>& operation) = 0;
  virtual void multiply(Index items, const Product<Real>& product) = 0;
};

}  // namespace infogeo
