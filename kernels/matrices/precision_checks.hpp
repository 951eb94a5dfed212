#pragma once

// Operations that find what rounding would silently spoil.

#include "kernels/matrices/rounding.hpp"
#include "kernels/matrices/spd_rules.hpp"

namespace infogeo {

/// Copies each matrix, and takes off its diagonal what the rounding of its entries could have added to an
/// eigenvalue. With `statuses`, only from those that they call not positive.
template <class Real>
struct TakeOffRounding {
  Rows<const Real> a;
  int n;
  Rounding rounding;
  const Status* statuses;
  Rows<Real> out;

  constexpr Index columns() const { return Index{n} * n; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index cell) const {
    const Real given = a[item][cell];
    const bool is_lowered =
        cell % (n + 1) == 0 && (statuses == nullptr || statuses[item] == Status::not_positive);
    const double reach = std::fmax(2.0, std::sqrt(static_cast<double>(n)));  // of n * n errors
    out[item][cell] = is_lowered ? static_cast<Real>(given - reach * rounding.at(given)) : given;
  }
};

/// A covariance is out of range if a channel that varies has a variance below the normal numbers.
template <class Real>
struct FindLostVariance {
  Rows<const Real> centred;  // a channel a row
  Rows<const Real> covariances;
  Index channels;
  Index samples;
  Status* statuses;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index /*cell*/) const {
    bool is_lost = false;
    for (Index c = 0; c < channels; ++c) {
      if (!(covariances[item][c * channels + c] < std::numeric_limits<Real>::min())) continue;
      for (Index t = 0; t < samples; ++t) is_lost |= centred[item][c * samples + t] != 0;
    }
    statuses[item] = is_lost ? Status::out_of_range : Status::fine;
  }
};

/// A channel that follows from earlier ones but for the signals' rounding is made to follow exactly, so that
/// every later reader finds the covariance singular. Its Cholesky pivot is what is left of its variance.
template <class Real>
struct DropRoundingVariance {
  Rows<Real> covariances;
  int n;
  Rounding rounding;
  Rows<Real> factors;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index /*cell*/) const {
    Real* c = covariances[item];
    Real* l = factors[item];
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j <= i; ++j) {
        Real rest = c[i * n + j];
        for (int k = 0; k < j; ++k) rest -= l[i * n + k] * l[j * n + k];
        l[i * n + j] = j < i ? rest / l[j * n + j] : rest;
      }
      Real& pivot = l[i * n + i];
      const double noise = rounding.at(std::sqrt(c[i * n + i]));
      if (pivot <= (i + 1) * noise * noise) {
        c[i * n + i] -= pivot;
        return;
      }
      pivot = std::sqrt(pivot);
    }
  }
};

/// How far the ratios of a pair's diagonals may rise. W_A L_B then loses its square root in accuracy at most.
template <class Real>
constexpr Real tolerated_grading = sizeof(Real) == 4 ? 1e4 : 1e8;

/// Marks the matrices that are graded enough to be in a cross-graded pair.
template <class Real>
struct FindGraded {
  Rows<const Real> a;
  int n;
  std::int32_t* marks;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index /*cell*/) const {
    const Diagonal<Real> diagonal = Diagonal<Real>::of(a[item], n);
    marks[item] = diagonal.most > diagonal.least * std::sqrt(tolerated_grading<Real>) ? 1 : 0;
  }
};

/// Marks the pairs whose ratios b_ii / a_ii rise far above an earlier one. Each entry of W_A L_B sums terms
/// of the sizes of those ratios, and only if they fall does the product keep its small singular values.
template <class Real>
struct FindCrossGraded {
  Pairs<Real> pairs;
  int n;
  std::int32_t* marks;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index pair, Index /*cell*/) const {
    double least = HUGE_VAL;
    bool rises = false;
    for (int i = 0; i < n; ++i) {
      const double ratio = double{pairs.second(pair)[i * n + i]} / pairs.first(pair)[i * n + i];
      rises |= ratio > least * tolerated_grading<Real>;
      least = std::fmin(least, ratio);
    }
    marks[pair] = rises ? 1 : 0;
  }
};

/// Each channel's place in the order of falling b_ii / a_ii for a marked pair, and else the place that it
/// has.
template <class Real>
struct RankChannels {
  Pairs<Real> pairs;
  int n;
  const std::int32_t* marks;
  Rows<std::int32_t> places;

  constexpr Index columns() const { return n; }
  INFOGEO_HOST_DEVICE void operator()(Index pair, Index channel) const {
    places[pair][channel] = static_cast<std::int32_t>(channel);
    if (marks[pair] == 0) return;
    // A bad matrix must get an order too, so that it is judged.
    const auto key = [&](Index i) {
      const double ratio = double{pairs.second(pair)[i * n + i]} / pairs.first(pair)[i * n + i];
      return ratio > 0 ? ratio : 0;
    };
    const double mine = key(channel);
    std::int32_t place = 0;
    for (Index i = 0; i < n; ++i) place += key(i) > mine || (key(i) == mine && i < channel) ? 1 : 0;
    places[pair][channel] = place;
  }
};

/// out[places[i], places[j]] = a[i, j]. A thread takes a column.
template <class Real>
struct MoveChannels {
  Rows<const Real> a;
  int n;
  Rows<const std::int32_t> places;
  Rows<Real> out;

  constexpr Index columns() const { return n; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index j) const {
    for (Index i = 0; i < n; ++i)
      out[item][Index{places[item][i]} * n + places[item][j]] = a[item][i * n + j];
  }
};

/// Makes `out` NaN unless a computed matrix has the diagonal of the true one, to three digits.
template <class Real>
struct RefuseUnlikeDiagonals {
  Rows<const Real> computed;
  Rows<const Real> truth;
  int n;
  Rows<Real> out;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index /*cell*/) const {
    bool agree = true;
    for (int i = 0; i < n * n; i += n + 1)
      agree &= std::fabs(computed[item][i] / truth[item][i] - 1) < Real(1e-3);
    for (int i = 0; i < n * n && !agree; ++i) out[item][i] = NAN;
  }
};

}  // namespace infogeo
