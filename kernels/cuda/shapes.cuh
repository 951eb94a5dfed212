#pragma once

#include <memory>

#include "kernels/core/device.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/shapes.hpp"

namespace infogeo::cuda {

template <class Real>
std::unique_ptr<ShapeKernels<Real>> make_shape_kernels(Device& device, cudaStream_t stream);

}  // namespace infogeo::cuda
