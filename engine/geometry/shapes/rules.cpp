#include "engine/geometry/shapes/rules.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernels/core/error.hpp"

namespace infogeo::geometry {

void RuleSettings::require(bool holds, const std::string& needs) const {
  if (holds) return;
  throw InputError(fmt::format("the items of {} have the shape ({}), but {} needs {}", name,
                               fmt::join(shape, ", "), key("on", manifold.on), needs));
}

void not_unique(const std::string& why) { no_result("is not unique: " + why); }

void require_tangent(double normal, const Vector& vector, const char* rule) {
  // The logarithm of a point at itself is rounding, in any direction.
  if (normal > manifold_tolerance * vector.norm() + 1e-6)
    no_result(fmt::format("does not exist: the vector is not tangent at the point\n{}", rule));
}

}  // namespace infogeo::geometry
