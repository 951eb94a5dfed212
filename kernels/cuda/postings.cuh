#pragma once

#include <memory>

#include "kernels/core/device.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/postings.hpp"

namespace infogeo::cuda {

std::unique_ptr<PostingKernels> open_posting_kernels(Device& device, cudaStream_t stream);

}  // namespace infogeo::cuda
