#pragma once

#include <memory>

#include "kernels/count_cells.hpp"
#include "kernels/cuda/launch.cuh"

namespace infogeo::cuda {

std::unique_ptr<CountKernels> open_count_kernels(cudaStream_t stream);

}  // namespace infogeo::cuda
