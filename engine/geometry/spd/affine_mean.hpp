#pragma once

#include <span>

#include "engine/geometry/settings.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::geometry {

/// The affine-invariant mean of matrices that each rank has in its device's memory. Throws for a bad one, or
/// if it does not converge. Collective.
template <class Real>
MeanReport affine_mean(View<const Real, 3> a, std::span<const double> weights, const MeanSettings& settings,
                       View<Real, 2> out, Runtime& runtime);

}  // namespace infogeo::geometry
