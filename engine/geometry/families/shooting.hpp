#pragma once

// Geodesics of any alpha-connection, from their equation. Both ends must lie inside the family.

#include "engine/geometry/families/family.hpp"

namespace infogeo::geometry {

/// The velocity at `from` that reaches `to` in unit time. NaN if none is found.
Vector aim_geodesic(const Family& family, double alpha, const Vector& from, const Vector& to);

/// The point at that time, or NaN.
Vector geodesic_point(const Family& family, double alpha, const Vector& from, const Vector& to, double time);

}  // namespace infogeo::geometry
