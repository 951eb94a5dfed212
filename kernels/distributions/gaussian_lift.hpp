#pragma once

#include "kernels/distributions/gaussian_operations.hpp"
#include "kernels/distributions/lift_solver.hpp"

namespace infogeo {

/// Fisher-Rao distances and logarithms of pairs of prepared Gaussians. Where it finds no geodesic, it gives
/// NaN.
template <class Real>
struct GaussianLift {
  Pairs<Real> pairs;
  GaussianParts parts;
  /// For each pair, what SpdKernels::relate gives.
  Rows<const Real> vectors;
  Rows<const Real> logarithms;
  /// Either may be null. A chart is the velocity in the frame of the first's Cholesky factor: the
  /// covariance's over sqrt(2), then the mean's. Without charts, a pair with one mean is passed over.
  Real* distances;
  Rows<Real> charts;
  /// Each is raised to its pair's residual.
  double* residuals;

  template <class Step>  // NOLINTNEXTLINE(readability-non-const-parameter): the solver writes to it
  INFOGEO_HOST_DEVICE void operator()(Index pair, double* memory, Step step) const {
    const int d = parts.d;
    LiftSolver<Step> solver(d, memory, step);
    const Real* a = pairs.first(pair);
    const Real* b = pairs.second(pair);
    const Real* u = vectors[pair];
    bool is_concentric = true;
    for (int k = 0; k < d; ++k) {
      is_concentric &= a[parts.mean() + k] == b[parts.mean() + k];
      solver.l(k) = logarithms[pair][k];
      solver.m(k) = 0;
    }
    if (is_concentric && !charts) return;
    for (int i = 0; i < d; ++i) {
      const Real* whitener = a + parts.factored(Factored::whitener) + i * d;
      double gap = 0;
      for (int j = 0; j <= i; ++j) gap += whitener[j] * (double{b[parts.mean() + j]} - a[parts.mean() + j]);
      for (int k = 0; k < d; ++k) solver.m(k) += u[k * d + i] * gap;
    }
    // A distance errs by the square of the tolerance.
    constexpr double for_charts = sizeof(Real) == 4 ? 1e-8 : 1e-14;
    const double distance = solver.solve(charts ? for_charts : 1e-7);
    if (distances != nullptr) distances[pair] = static_cast<Real>(distance);
    if (std::isfinite(distance)) residuals[pair] = std::fmax(residuals[pair], solver.residual());
    if (!charts) return;

    Real* chart = charts[pair];
    for (int c = 0; c < d * d + d; ++c) chart[c] = std::isfinite(distance) ? 0 : NAN;
    for (int p = 0; p < d && std::isfinite(distance); ++p) {
      for (int q = 0; q < d; ++q) solver.l(q) = solver.covariance_velocity(p, q) / std::numbers::sqrt2;
      const double along = solver.mean_velocity(p);
      for (int j = 0; j < d; ++j) {
        double turned = 0;
        for (int q = 0; q < d; ++q) turned += solver.l(q) * u[q * d + j];
        for (int i = 0; i <= j; ++i) {
          chart[i * d + j] += static_cast<Real>(u[p * d + i] * turned);
          chart[j * d + i] = chart[i * d + j];
        }
        chart[d * d + j] += static_cast<Real>(u[p * d + j] * along);
      }
    }
  }
};

}  // namespace infogeo
