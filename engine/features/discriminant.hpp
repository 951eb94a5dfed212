#pragma once

// Orthonormal directions along which neighbours share their class. Gradient ascent on the Stiefel manifold
// (Liu, Srivastava and Gallivan, 2004) finds them, for the soft score of Goldberger and others (2004).

#include "engine/features/commands.hpp"
#include "engine/maths/linear_algebra.hpp"

namespace infogeo::features {

/// `rows` are centred and on their principal axes, the largest first. Returns a column for each direction.
Matrix learn_directions(const Matrix& rows, const std::vector<std::int32_t>& classes,
                        const ProjectionSettings& settings, ProjectionReport& report, Runtime& runtime);

}  // namespace infogeo::features
