#pragma once

#include <functional>

#include "engine/maths/linear_algebra.hpp"

namespace infogeo::geometry {

/// A state's rate of change; NaN outside its domain.
using Field = std::function<Vector(const Vector& state)>;

/// The state after `time`, which may be negative, by Fehlberg's method of order 8. `tolerance` is both
/// absolute and relative. NaN if the state runs out of the domain, or needs more steps.
Vector integrate(const Field& field, const Vector& start, double time, double tolerance, Index most_steps);

}  // namespace infogeo::geometry
