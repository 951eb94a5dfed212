#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "kernels/core/error.hpp"

namespace infogeo::cuda {

inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  std::string message = std::string("CUDA failed to ") + action + ": " + cudaGetErrorString(status);
  if (status == cudaErrorUnsupportedPtxVersion || status == cudaErrorNoKernelImageForDevice ||
      status == cudaErrorJitCompilerNotFound) {
    message +=
        "\nThis build has no code that the GPU and its driver can run. Update the driver, or build for the "
        "card: -DCMAKE_CUDA_ARCHITECTURES=120 is for compute capability 12.0.";
  }
  throw Error(message);
}

}  // namespace infogeo::cuda
