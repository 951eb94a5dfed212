#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <memory>
#include <vector>

#include "kernels/core/buffer.hpp"
#include "kernels/cuda/toolkit.hpp"
#include "kernels/dense/block.hpp"
#include "kernels/dense/product.hpp"

namespace infogeo::cuda {

template <class Handle, class Status>
using LibraryHandleOwner = std::unique_ptr<std::remove_pointer_t<Handle>, Status (*)(Handle)>;

/// cuBLAS, on a stream.
class Cublas {
 public:
  explicit Cublas(cudaStream_t stream);

  template <class Real>
  void gemm_batched(int items, const Product<Real>& product) const;

  /// As in DenseKernels, for blocks that are not empty.
  template <class Real>
  void gemm(Block<const Real> a, Block<const Real> b, Index depth, Block<Real> out, Real alpha,
            Real beta) const;
  template <class Real>
  void syrk(Block<const Real> a, Block<Real> out, Real alpha, Real beta) const;
  template <class Real>
  void trsm(Block<Real> rows, Block<const Real> lower) const;

 private:
  ToolkitLibrary library_{CudaLibrary::cublas};
  LibraryHandleOwner<cublasHandle_t, cublasStatus_t> handle_;
};

/// cuSOLVER, on a stream.
class Cusolver {
 public:
  /// Some releases of cuSOLVER 11.7 are reported to read their workspace before they write it.
  Cusolver(Device& device, cudaStream_t stream, bool clears_workspace = true);

  /// Before CUDA 12.6.2, `solve` takes the matrices one by one.
  bool solves_batches() const { return solves_batches_; }

  /// Replaces each of the symmetric `matrices` by its eigenvectors, one a row, if they are wanted. The values
  /// ascend. An item's `info` is 0 if it converged.
  template <class Real>
  void solve(int items, int n, Real* matrices, bool with_vectors, Real* values, int* info);

  /// The same for one matrix, which may be large.
  template <class Real>
  void solve_one(Block<Real> matrix, bool with_vectors, Real* values, int* info);

  template <class Real>
  void cholesky(Block<Real> matrix, int* info);

 private:
  void reserve(std::size_t on_device, std::size_t on_host);

  Device& device_;
  cudaStream_t stream_;
  bool clears_workspace_;
  ToolkitLibrary library_{CudaLibrary::cusolver};
  LibraryHandleOwner<cusolverDnHandle_t, cusolverStatus_t> handle_;
  LibraryHandleOwner<cusolverDnParams_t, cusolverStatus_t> options_;
  bool solves_batches_ = false;
  std::vector<std::byte> host_workspace_;
  Buffer<std::byte> workspace_;  // freed first, which waits for the work
};

}  // namespace infogeo::cuda
