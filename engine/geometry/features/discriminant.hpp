#pragma once

// Orthonormal directions along which neighbours share their class. Gradient ascent on the Stiefel manifold
// (Liu, Srivastava and Gallivan, 2004) finds them, for the soft score of Goldberger and others (2004).

#include "engine/geometry/detail/linear_algebra.hpp"
#include "engine/geometry/features/commands.hpp"

namespace infogeo::geometry {

/// `rows` are centred and on their principal axes, the largest first. Returns a column for each direction.
Matrix learn_directions(const Matrix& rows, const std::vector<std::int32_t>& classes,
                        const ProjectionSettings& settings, ProjectionReport& report, Runtime& runtime);

}  // namespace infogeo::geometry
