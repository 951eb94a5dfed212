#pragma once

#include "engine/geometry/manifolds.hpp"

namespace infogeo::geometry {

template <class Real>
std::unique_ptr<Manifold<Real>> open_gaussians(const ManifoldSettings& settings, const ArrayReader& example,
                                               Runtime& runtime);

}  // namespace infogeo::geometry
