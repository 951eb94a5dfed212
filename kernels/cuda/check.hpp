#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "kernels/core/error.hpp"

namespace infogeo::cuda {

inline void check(cudaError_t status, const char* action) {
  if (status != cudaSuccess) {
    throw Error(std::string("CUDA failed to ") + action + ": " + cudaGetErrorString(status));
  }
}

}  // namespace infogeo::cuda
