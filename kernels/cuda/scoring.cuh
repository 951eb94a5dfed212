#pragma once

#include <memory>

#include "kernels/cuda/launch.cuh"
#include "kernels/scoring.hpp"

namespace infogeo::cuda {

std::unique_ptr<ScoringKernels> open_scoring_kernels(cudaStream_t stream);

}  // namespace infogeo::cuda
