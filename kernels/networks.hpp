#pragma once

#include <variant>

#include "kernels/dense.hpp"
#include "kernels/networks/factors.hpp"
#include "kernels/networks/normalisation.hpp"
#include "kernels/networks/outputs.hpp"
#include "kernels/networks/tangents.hpp"
#include "kernels/networks/updates.hpp"

namespace infogeo {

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
using NetworkRows = std::variant<rows::Score<Real>, rows::SampleDeltas<Real>, rows::ExactDeltas<Real>,
                                 rows::TimesMetric<Real>, rows::Damp<Real>, rows::Whitener<Real>,
                                 rows::ColumnSums<Real>, rows::Dots<Real>, rows::SumBuckets<Real>>;

/// The kernels of networks and their Fisher blocks. Calls are queued on the device's stream. The same shapes
/// give the same bits on any number of threads. A block may have no rows; each extent is below 2^31.
template <std::floating_point Real>
struct NetworkKernels : BuiltOnDense<Real> {
  using BuiltOnDense<Real>::BuiltOnDense;
  virtual ~NetworkKernels() = default;

  virtual void dot(View<const Real> a, const Real* b, double* out) = 0;
  virtual void for_each_cell(const NetworkCells<Real>& operation) = 0;
  virtual void for_each_row(const NetworkRows<Real>& operation) = 0;
};

}  // namespace infogeo
