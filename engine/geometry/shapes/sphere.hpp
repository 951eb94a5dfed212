#pragma once

// The unit sphere, on which directions, densities, warps, shapes and curves all lie.

#include "engine/geometry/shapes/ruled_manifold.hpp"
#include "engine/maths/decompositions.hpp"

namespace infogeo::geometry {

inline Vector without_part_along(const Vector& x, const Vector& v) { return v - x.dot(v) * x; }

/// Vectors that are of norm 1 to rounding keep their bits, so that tiny angles keep their digits.
inline Vector unit_vector(const Vector& v, double epsilon) {
  const Vector scaled = v / v.cwiseAbs().maxCoeff();
  return std::abs(v.squaredNorm() - 1) <= 4 * epsilon ? v : Vector(scaled / scaled.norm());
}

/// A unit vector at right angles to the unit vector x.
inline Vector any_normal(const Vector& x) {
  Index least = 0;
  x.cwiseAbs().minCoeff(&least);
  return without_part_along(x, Vector::Unit(x.size(), least)).normalized();
}

inline Vector log_on_sphere(const Vector& x, const Vector& y) {
  const double angle = 2 * std::atan2((y - x).norm(), (y + x).norm());
  const Vector away = without_part_along(x, angle < 2 ? Vector(y - x) : Vector(y + x));
  if (away.norm() > 0) return angle / away.norm() * away;
  return angle < 2 ? away : Vector(angle * any_normal(x));
}

inline Vector exp_on_sphere(const Vector& x, const Vector& v) {
  return std::cos(v.norm()) * x + sinc(v.norm()) * v;
}

/// Along the geodesic that leaves x with the velocity `way`.
inline Vector transport_on_sphere(const Vector& x, const Vector& way, const Vector& v) {
  const double angle = way.norm();
  return v - way.dot(v) * (sinc(angle) * x + std::pow(sinc(angle / 2), 2) / 2 * way);
}

/// A manifold whose prepared points are unit vectors. Its distances are `scale` times their angles.
AnyManifold spherical_manifold(std::unique_ptr<PointRules> rules, double scale,
                               const ManifoldRequest& request);

}  // namespace infogeo::geometry
