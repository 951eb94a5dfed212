#pragma once

#include <variant>

#include "kernels/distributions/gaussian_lift.hpp"
#include "kernels/distributions/gaussian_operations.hpp"
#include "kernels/distributions/simplex_operations.hpp"

namespace infogeo {

/// What a pair of vectors a and b sums, over j below `width`.
enum class PairTerm {
  squared_gap,
  absolute_gap,
  weighted_by_first,   // a[width + j] (a[j] - b[j]), and 0 where that weight is 0
  weighted_by_second,  // the same with a and b exchanged
  jensen_shannon,      // a log(a / m) + b log(b / m), for their mean m
  product,             // a[j] b[j]; the sum is neither scaled nor finished
};

/// What becomes of x, the sum times its scale, or 0 if rounding made that negative.
enum class PairFinish {
  none,
  root,
  arc,         // 4 asin(sqrt(x) / 2): twice the angle of a chord of the unit sphere
  half_plane,  // 2 sqrt(2) asinh(sqrt(x a[width] b[width]))
};

template <class Real>
struct PairSum {
  Index width;
  PairTerm term = PairTerm::squared_gap;
  PairFinish finish = PairFinish::none;
  Real scale = 1;
};

/// 1 - q . c, but not below 0, for each of some sparse queries q and sparse candidates c.
struct SparseGaps {
  static constexpr int panel = 32;

  /// The queries as (panels, rows, `panel`). Row 0 is zero, and `row_of` sends each word to its row.
  const double* table;
  Index rows;
  const std::int32_t* row_of;
  Index queries;
  const Index* offsets;
  const std::int32_t* words;
  const double* values;
  Rows<double> out;  // a row for each query

  constexpr Index columns() const { return queries; }
  INFOGEO_HOST_DEVICE void operator()(Index candidate, Index query) const {
    const double* mine = table + query / panel * rows * panel + query % panel;
    double sum = 0;
    for (Index e = offsets[candidate]; e < offsets[candidate + 1]; ++e)
      sum += values[e] * mine[Index{row_of[words[e]]} * panel];
    out[query][candidate] = std::fmax(1 - sum, 0.0);
  }
};

/// Each is like a CellOperation.
template <class Real>
using DistributionCells =
    std::variant<JudgeWeights<Real>, RaiseWeights<Real>, ArcOverSine<Real>, SphereChart<Real>,
                 CopyBlock<Real>, TakeMean<Real>, GaussianKl<Real>, Hypotenuse<Real>>;

/// Distances and divergences of probability distributions. The promises are those of SpdKernels.
template <std::floating_point Real>
struct DistributionKernels {
  virtual ~DistributionKernels() = default;

  /// Two operations a term, but for Jensen and Shannon's. It subtracts before it multiplies, so equal vectors
  /// give exactly 0 and close ones keep their accuracy.
  virtual void sum_pairs(const Pairs<Real>& pairs, const PairSum<Real>& sum, Real* out) = 0;
  virtual void sparse_gaps(Index candidates, const SparseGaps& gaps) = 0;
  /// Some 40 d^3 operations in each of 4 to 20 iterations, always in f64.
  virtual void lift(const GaussianLift<Real>& lift) = 0;
  virtual void for_each_cell(Index items, const DistributionCells<Real>& operation) = 0;
};

}  // namespace infogeo
