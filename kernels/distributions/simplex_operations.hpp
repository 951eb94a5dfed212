#pragma once

// Operations on rows of probabilities, for DistributionKernels.

#include <cmath>

#include "kernels/matrices/rows.hpp"

namespace infogeo {

/// A row may miss 1 by this, as when it was printed with six digits. It is then divided by its sum.
constexpr double unit_sum_tolerance = 1e-4;

template <class Real>
struct JudgeWeights {
  Rows<const Real> rows;
  Index width;
  double ridge;
  double shrinkage;
  bool any_sum;
  double least;  // a probability that is smaller, but not 0, is out of range
  Status* statuses;
  double* totals;  // with the ridge

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index /*cell*/) const {
    double sum = 0;
    bool has_negative = false;
    for (Index j = 0; j < width; ++j) {
      sum += rows[item][j];
      has_negative |= rows[item][j] + ridge < 0;
    }
    const double total = sum + static_cast<double>(width) * ridge;
    Status status = Status::fine;
    if (total == 0 || (!any_sum && std::abs(sum - 1) > unit_sum_tolerance)) status = Status::unnormalised;
    if (has_negative) status = Status::not_positive;
    if (!std::isfinite(total)) status = Status::not_finite;
    totals[item] = total;
    for (Index j = 0; least > 0 && status == Status::fine && j < width; ++j) {
      if (const double p = probability(item, j); p > 0 && p < least) status = Status::out_of_range;
    }
    statuses[item] = status;
  }
  INFOGEO_HOST_DEVICE double probability(Index item, Index j) const {
    return shrinkage / static_cast<double>(width) +
           (1 - shrinkage) * ((rows[item][j] + ridge) / totals[item]);
  }
};

/// Normalises judged rows, and takes a function of each probability p. A refused row counts as uniform.
template <class Real>
struct RaiseWeights {
  enum Form {
    plain,
    root,
    deformed,  // (p^b - 1) / b, which is log p at b = 0; and a `width` further on, p^(1 - b)
  };

  JudgeWeights<Real> judged;
  Form form;
  double b;
  Rows<Real> out;

  constexpr Index columns() const { return judged.width; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index j) const {
    const double p = judged.statuses[item] == Status::fine ? judged.probability(item, j)
                                                           : 1 / static_cast<double>(judged.width);
    if (form != deformed) {
      out[item][j] = static_cast<Real>(form == root ? std::sqrt(p) : p);
      return;
    }
    const double logarithm = std::log(p);
    out[item][j] = static_cast<Real>(b == 0 ? logarithm : std::expm1(b * logarithm) / b);
    out[item][judged.width + j] = static_cast<Real>(b == 0 ? p : std::exp((1 - b) * logarithm));
  }
};

/// 2 angle / sin(angle), from the squared chord.
template <class Real>
struct ArcOverSine {
  const Real* squares;
  Real* out;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index /*cell*/) const {
    const Real half = std::sqrt(squares[item]) / 2;
    out[item] = half == 0 ? 2 : 2 * std::asin(half) / (half * std::sqrt(1 - half * half));
  }
};

/// Twice the unit sphere's logarithm.
template <class Real>
struct SphereChart {
  Rows<const Real> base;
  Rows<const Real> points;
  Index width;
  const Real* squares;
  const Real* factors;
  Rows<Real> out;

  constexpr Index columns() const { return width; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index j) const {
    const Real x = base[item][j];
    out[item][j] = factors[item] * (points[item][j] - x + x * squares[item] / 2);
  }
};

}  // namespace infogeo
