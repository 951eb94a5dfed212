#pragma once

// The factories of this folder's manifolds, which the table in manifolds.cpp names.

#include "engine/geometry/manifolds.hpp"

namespace infogeo::geometry {

AnyManifold open_euclidean(const ManifoldRequest& request);
AnyManifold open_sphere(const ManifoldRequest& request);
AnyManifold open_densities(const ManifoldRequest& request);
AnyManifold open_warps(const ManifoldRequest& request);
AnyManifold open_rotations(const ManifoldRequest& request);
AnyManifold open_stiefel(const ManifoldRequest& request);
AnyManifold open_grassmann(const ManifoldRequest& request);
AnyManifold open_kendall(const ManifoldRequest& request);
AnyManifold open_curves(const ManifoldRequest& request);

}  // namespace infogeo::geometry
