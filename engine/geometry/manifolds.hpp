#pragma once

// The list of manifolds. A new one implements Manifold and is named here and in ManifoldSettings.

#include <memory>

#include "engine/geometry/manifold.hpp"
#include "engine/geometry/settings.hpp"
#include "engine/io/array/array_reader.hpp"
#include "engine/runtime/runtime.hpp"
#include "kernels/spd.hpp"

namespace infogeo::geometry {

/// How an array holds points or tangent vectors of a manifold.
/// Batches that go `row_by_row` broadcast, so there several batch axes raise no doubt.
ArrayForm point_form(const ManifoldSettings& settings, bool row_by_row = false);
/// Of the points in a classifier or an index, which are flat whatever --item-axes was.
inline ArrayForm stored_point_form(ManifoldSettings settings) {
  settings.item_axes.reset();
  return point_form(settings);
}

/// Throws unless the manifold has points of the shape of `example`'s items.
template <class Real>
std::unique_ptr<Manifold<Real>> open_manifold(const ManifoldSettings& settings, const ArrayReader& example,
                                              Runtime& runtime);

/// The n of an array of n x n matrices, which must be one that we can handle.
int matrix_order(const ArrayReader& matrices);

}  // namespace infogeo::geometry
