#pragma once

#include "kernels/dense.hpp"
#include "kernels/spd.hpp"

namespace infogeo {

template <std::floating_point Real>
struct DistributionKernels;
template <std::floating_point Real>
struct ShapeKernels;

/// A device's kernels for batches of matrices in one precision. They share their scratch and library handles.
template <class Real>
struct MatrixKernels : DenseKernels<Real>, SpdKernels<Real> {
  virtual DistributionKernels<Real>& distributions() = 0;
  virtual ShapeKernels<Real>& shapes() = 0;
};

}  // namespace infogeo
