#pragma once

// Fisher-Rao geodesics of one Gaussian, on the host.

#include "engine/geometry/gaussian/point.hpp"

namespace infogeo::geometry {

/// A Gaussian as the affine map that takes N(0, I) to it. A velocity `at_standard` is one at N(0, I).
struct GaussianFrame {
  Vector mean;
  Matrix lower;
  Matrix whitener;

  Gaussian at_standard(const Gaussian& velocity) const {
    return {times(whitener, velocity.mean), congruent(whitener, velocity.covariance)};
  }
  Gaussian from_standard(const Gaussian& velocity) const {
    return {times(lower, velocity.mean), congruent(lower, velocity.covariance)};
  }
};

/// Where a velocity, given at N(0, I), leads in unit time (Eriksen, 1987).
Gaussian gaussian_exp(const GaussianFrame& base, const Gaussian& velocity);

/// Carries `vector` in parallel along the geodesic that has that velocity and ends at `to`.
Gaussian gaussian_transport(const GaussianFrame& from, const GaussianFrame& to, const Gaussian& velocity,
                            const Gaussian& vector);

/// NaN if no geodesic is found.
double gaussian_distance(const Gaussian& from, const Gaussian& to);

}  // namespace infogeo::geometry
