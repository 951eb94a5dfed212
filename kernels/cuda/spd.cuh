#pragma once

#include <memory>

#include "kernels/core/device.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/matrices.hpp"

namespace infogeo::cuda {

/// Up to these sizes one kernel does all: with a matrix in a thread's registers, and then in shared memory.
constexpr int largest_in_registers = 5;
constexpr int largest_fused = 32;

template <class Real>
std::unique_ptr<SpdKernels<Real>> make_fused_spd_kernels(cudaStream_t stream);

/// For larger matrices, on cuSOLVER and cuBLAS, which are loaded at first use.
template <class Real>
struct LibraryKernels : SpdKernels<Real> {
  virtual void multiply(Index items, const Product<Real>& product) = 0;
};

template <class Real>
std::unique_ptr<LibraryKernels<Real>> make_library_kernels(Device& device, cudaStream_t stream);

}  // namespace infogeo::cuda
