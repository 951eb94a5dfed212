#pragma once

#include <variant>

#include "kernels/dense.hpp"
#include "kernels/matrices/mixture_operations.hpp"
#include "kernels/matrices/precision_checks.hpp"
#include "kernels/matrices/row_operations.hpp"
#include "kernels/matrices/scaled_logarithms.hpp"
#include "kernels/matrices/symmetric_operations.hpp"
#include "kernels/spd.hpp"

namespace infogeo {

template <std::floating_point Real>
struct DistributionKernels;
template <std::floating_point Real>
struct ShapeKernels;

/// Each is a struct with `columns()`, whose call operator computes one cell of one item on any device.
template <class Real>
using CellOperation =
    std::variant<Combine<Real>, Gather<Real>, SquaredNorm<Real>, TopK<Real>, SumSegments<Real>,
                 CentreSignals<Real>, SampleEnergy<Real>, CheckSymmetric<Real>, Symmetrise<Real>,
                 PackTriangle<Real>, ScaleVectors<Real>, WeighByEigenvalues<Real>, ShrinkageIntensity<Real>,
                 Regularise<Real>, TakeScale<Real>, AddLogScale<Real>, LogarithmDistance<Real>,
                 FindNotFinite<Real>, FindNegative<Real>, FindUnderflow<Real>, TakeOffRounding<Real>,
                 FindLostVariance<Real>, DropRoundingVariance<Real>, FindGraded<Real>, FindCrossGraded<Real>,
                 RankChannels<Real>, MoveChannels<Real>, RefuseUnlikeDiagonals<Real>, SettleItems<Real>,
                 mixtures::ExpandMoments, mixtures::NormaliseResponsibilities, mixtures::SumTileScores,
                 mixtures::AddTileStatistics>;

/// A device's kernels for batches of matrices in one precision. They share their scratch and library handles.
template <class Real>
struct MatrixKernels : SpdKernels<Real>, BuiltOnDense<Real> {
  using BuiltOnDense<Real>::BuiltOnDense;

  /// The promises are those of SpdKernels.
  virtual void for_each_cell(Index items, const CellOperation<Real>& operation) = 0;

  virtual DistributionKernels<Real>& distributions() = 0;
  virtual ShapeKernels<Real>& shapes() = 0;
};

}  // namespace infogeo
