#pragma once

#include <optional>
#include <span>
#include <string>

#include "engine/geometry/settings.hpp"
#include "kernels/matrices/rows.hpp"

namespace infogeo::geometry {

/// Why a square matrix got its status, and what to do; to follow its name. `regularisation` is what was
/// applied to it, or nothing if none may be.
std::string explain_matrix(std::span<const double> matrix, Status status, double epsilon,
                           std::optional<Regularisation> regularisation);

}  // namespace infogeo::geometry
