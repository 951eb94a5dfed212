#pragma once

#include <memory>

#include "kernels/cuda/launch.cuh"
#include "kernels/topic_tables.hpp"

namespace infogeo::cuda {

std::unique_ptr<TableKernels> open_table_kernels(cudaStream_t stream);

}  // namespace infogeo::cuda
