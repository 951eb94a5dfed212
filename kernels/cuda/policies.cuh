#pragma once

#include <memory>

#include "kernels/core/device.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/policies.hpp"

namespace infogeo::cuda {

std::unique_ptr<PolicyKernels> make_policy_kernels(Device& device, cudaStream_t stream);

}  // namespace infogeo::cuda
