#pragma once

#include <variant>

#include "kernels/shapes/elastic_match.hpp"
#include "kernels/shapes/frame_distances.hpp"

namespace infogeo {

/// Each has `frames`, and a call operator that does one pair in f64 with the scratch that they ask for.
template <class Real>
using FrameOperation =
    std::variant<SubspaceDistance<Real>, RotationDistance<Real>, TryShift<Real>, ShapeDistance<Real>>;

/// Distances between directions, frames, shapes and curves. The promises are those of SpdKernels.
template <std::floating_point Real>
struct ShapeKernels {
  virtual ~ShapeKernels() = default;

  virtual void finish_angles(const SphereAngle<Real>& angles) = 0;
  /// Some 40 k^3 operations a pair.
  virtual void for_each_pair(const FrameOperation<Real>& operation) = 0;
  /// Some 600 n^2 operations in each of 3 to 20 passes, and a tenth of that for each seed.
  virtual void match(const ElasticPairs<Real>& curves) = 0;
};

}  // namespace infogeo
