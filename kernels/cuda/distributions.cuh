#pragma once

#include <memory>

#include "kernels/core/device.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/distributions.hpp"

namespace infogeo::cuda {

template <class Real>
std::unique_ptr<DistributionKernels<Real>> make_distribution_kernels(Device& device, cudaStream_t stream);

}  // namespace infogeo::cuda
