#pragma once

#include <cfloat>

#include "kernels/core/view.hpp"

namespace infogeo {

/// How far a stored number x may lie from the one that was meant, where its type does not show that:
/// absolute + relative |x|.
struct Rounding {
  double absolute = 0;
  double relative = 0;

  constexpr explicit operator bool() const { return absolute + relative > 0; }
  constexpr double at(double magnitude) const { return absolute + relative * magnitude; }
};

/// Of numbers that were computed in float32, and are stored otherwise.
constexpr Rounding float32_rounding{.relative = 4 * double{FLT_EPSILON}};

}  // namespace infogeo
