#pragma once

#include "engine/geometry/manifolds.hpp"

namespace infogeo::geometry {

/// Any of the manifolds in catalogue.hpp. Points have this shape, and messages call their array `name`.
template <class Real>
std::unique_ptr<Manifold<Real>> open_shapes(const ManifoldSettings& settings, const Shape& shape,
                                            const std::string& name, Runtime& runtime);

}  // namespace infogeo::geometry
