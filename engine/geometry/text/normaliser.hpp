#pragma once

#include "engine/maths/linear_algebra.hpp"

namespace infogeo::geometry {

/// Z, the integral over the simplex of (x . lambda)^(V / 2) times the product of the sqrt(x_i) (Lebanon,
/// 2005).
struct Normaliser {
  double logarithm;
  /// Its derivatives in the logarithms of lambda. They sum to V / 2.
  Vector shares;
};

/// For any V of 2 or more, in time proportional to V.
Normaliser lebanon_normaliser(const Vector& lambda);

}  // namespace infogeo::geometry
