#pragma once

#include <memory>

#include "kernels/core/device.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/word_weights.cuh"
#include "kernels/postings.hpp"

namespace infogeo::cuda {

std::unique_ptr<PostingKernels> open_posting_kernels(Device& device, const RowGrid& grid);

}  // namespace infogeo::cuda
