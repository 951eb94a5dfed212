#pragma once

// Operations on Gaussians, for DistributionKernels.

#include <cmath>
#include <numbers>

#include "kernels/spd.hpp"

namespace infogeo {

/// Where the parts of a prepared Gaussian start. Its Factored covariance comes first.
struct GaussianParts {
  int d;

  constexpr Index factored(Factored::Part part) const { return Index{part} * d * d; }
  constexpr Index mean() const { return factored(Factored::parts); }
  /// In one dimension the mean is followed by sqrt(2) sigma and 1 / (2 sigma), for PairFinish::half_plane.
  constexpr Index size() const { return mean() + (d == 1 ? 3 : d); }
};

/// Copies a matrix whose rows are a given step apart.
template <class Real>
struct CopyBlock {
  Rows<const Real> from;
  int from_step;
  Rows<Real> to;
  int to_step;
  int rows;
  int width;

  constexpr Index columns() const { return Index{rows} * width; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index cell) const {
    const int i = static_cast<int>(cell) / width;
    const int j = static_cast<int>(cell) % width;
    to[item][i * to_step + j] = from[item][i * from_step + j];
  }
};

/// Takes the last column of (d, d + 1) matrices, and overrules the status of those where it is not finite.
template <class Real>
struct TakeMean {
  Rows<const Real> points;
  int d;
  Status* statuses;
  Rows<Real> means;         // may be null
  Rows<const Real> sigmas;  // if given, the half plane's numbers are written too

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index /*cell*/) const {
    for (int i = 0; i < d; ++i) {
      const Real mean = points[item][i * (d + 1) + d];
      if (!std::isfinite(mean)) statuses[item] = Status::not_finite;
      if (means) means[item][i] = std::isfinite(mean) ? mean : 0;
    }
    if (!sigmas) return;
    means[item][1] = std::numbers::sqrt2_v<Real> * *sigmas[item];
    means[item][2] = 1 / (2 * *sigmas[item]);
  }
};

/// KL(a, b) from T = W_b (L_a - L_b), as a sum of terms that are not negative. About d^3 / 3 operations.
template <class Real>
struct GaussianKl {
  Pairs<Real> pairs;
  GaussianParts parts;
  Real* out;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index pair, Index /*cell*/) const {
    const int d = parts.d;
    const Real* a = pairs.first(pair);
    const Real* b = pairs.second(pair);
    const Real* lower_a = a + parts.factored(Factored::lower);
    const Real* lower_b = b + parts.factored(Factored::lower);
    double sum = 0;
    for (int i = 0; i < d; ++i) {
      const Real* whitener = b + parts.factored(Factored::whitener) + i * d;
      double gap = 0;
      double t = 0;
      for (int j = 0; j <= i; ++j) {
        gap += whitener[j] * (double{a[parts.mean() + j]} - b[parts.mean() + j]);
        t = 0;
        for (int k = j; k <= i; ++k) t += whitener[k] * (double{lower_a[k * d + j]} - lower_b[k * d + j]);
        sum += t * t;
      }
      const double ratio = double{lower_a[i * d + i]} / lower_b[i * d + i];
      sum += gap * gap + 2 * (t - (t > -0.5 ? std::log1p(t) : std::log(ratio)));
    }
    out[pair] = static_cast<Real>(sum / 2);
  }
};

/// out = sqrt(out^2 + other^2)
template <class Real>
struct Hypotenuse {
  const Real* other;
  Real* out;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index /*cell*/) const {
    out[item] = std::hypot(out[item], other[item]);
  }
};

}  // namespace infogeo
