#pragma once

#include <memory>

#include "kernels/shapes.hpp"

namespace infogeo::cpu {

template <class Real>
std::unique_ptr<ShapeKernels<Real>> make_shape_kernels(int threads);

/// A row of a WarpGrid's tables.
struct WarpRows {
  /// The products of x, whose numbers lie a pitch apart, with each column of y.
  void (*fill_gains)(const WarpGrid& grid, const float* x, const float* y, int dimensions, float* gains);
  /// The best scores of the nodes from `first` up to `last`. Those before are unreachable, and those after
  /// are unreachable or lead nowhere.
  void (*sweep)(const WarpGrid& grid, int steps, int first, int last, const float* gains, float* scores);
};

/// At the SIMD level now chosen.
WarpRows warp_rows();

}  // namespace infogeo::cpu
