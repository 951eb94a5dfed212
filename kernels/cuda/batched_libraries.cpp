#include "kernels/cuda/batched_libraries.hpp"

#include <string>

#include "kernels/core/error.hpp"
#include "kernels/cuda/check.hpp"

namespace infogeo::cuda {
namespace {

void check_library(int status, const char* library, const char* action) {
  if (status != 0)
    throw Error(std::string(library) + " failed to " + action + ": status " + std::to_string(status));
}

}  // namespace

BatchedBlas::BatchedBlas(cudaStream_t stream)
    : handle_(nullptr, INFOGEO_FUNCTION_OF(library_, cublasDestroy_v2)) {
  cublasHandle_t handle = nullptr;
  check_library(INFOGEO_FUNCTION_OF(library_, cublasCreate_v2)(&handle), "cuBLAS", "start");
  handle_.reset(handle);
  check_library(INFOGEO_FUNCTION_OF(library_, cublasSetStream_v2)(handle, stream), "cuBLAS", "take a stream");
}

template <class Real>
void BatchedBlas::multiply(int items, const Product<Real>& product) const {
  const auto& [a, transpose_a, b, transpose_b, out, rows, width, depth] = product;
  const auto gemm =
      std::get<sizeof(Real) / 8>(std::pair(INFOGEO_FUNCTION_OF(library_, cublasSgemmStridedBatched),
                                           INFOGEO_FUNCTION_OF(library_, cublasDgemmStridedBatched)));
  const auto form = [](bool transpose) { return transpose ? CUBLAS_OP_T : CUBLAS_OP_N; };
  const Real one = 1;
  const Real zero = 0;
  // cuBLAS reads by columns, so it forms the transpose, b^T a^T.
  check_library(gemm(handle_.get(), form(transpose_b), form(transpose_a), width, rows, depth, &one, b.data,
                     transpose_b ? depth : width, b.stride, a.data, transpose_a ? rows : depth, a.stride,
                     &zero, out.data, width, out.stride, items),
                "cuBLAS", "multiply matrices");
}

template void BatchedBlas::multiply(int, const Product<float>&) const;
template void BatchedBlas::multiply(int, const Product<double>&) const;

BatchedEigensolver::BatchedEigensolver(Device& device, cudaStream_t stream)
    : device_(device),
      stream_(stream),
      handle_(nullptr, INFOGEO_FUNCTION_OF(library_, cusolverDnDestroy)),
      options_(nullptr, INFOGEO_FUNCTION_OF(library_, cusolverDnDestroyParams)),
      workspace_(device) {
  cusolverDnHandle_t handle = nullptr;
  check_library(INFOGEO_FUNCTION_OF(library_, cusolverDnCreate)(&handle), "cuSOLVER", "start");
  handle_.reset(handle);
  check_library(INFOGEO_FUNCTION_OF(library_, cusolverDnSetStream)(handle, stream), "cuSOLVER",
                "take a stream");
  cusolverDnParams_t options = nullptr;
  check_library(INFOGEO_FUNCTION_OF(library_, cusolverDnCreateParams)(&options), "cuSOLVER", "start");
  options_.reset(options);
}

template <class Real>
void BatchedEigensolver::solve([[maybe_unused]] int items, [[maybe_unused]] int n,
                               [[maybe_unused]] Real* matrices, [[maybe_unused]] bool with_vectors,
                               [[maybe_unused]] Real* values, [[maybe_unused]] int* info) {
#if CUSOLVER_VERSION >= 11701
  constexpr cudaDataType type = sizeof(Real) == 4 ? CUDA_R_32F : CUDA_R_64F;
  const cusolverEigMode_t job = with_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  std::size_t on_device = 0;
  std::size_t on_host = 0;
  check_library(INFOGEO_FUNCTION_OF(library_, cusolverDnXsyevBatched_bufferSize)(
                    handle_.get(), options_.get(), job, CUBLAS_FILL_MODE_LOWER, n, type, matrices, n, type,
                    values, type, &on_device, &on_host, items),
                "cuSOLVER", "size its workspace");
  // Some releases of cuSOLVER 11.7 are reported to read their workspace before they write it.
  check(cudaMemsetAsync(workspace_.resize(static_cast<Index>(on_device)).data, 0, on_device, stream_),
        "clear memory");
  if (on_host > host_workspace_.size()) {
    device_.synchronize();  // queued work may still use the old one
    host_workspace_.resize(on_host);
  }
  check_library(
      INFOGEO_FUNCTION_OF(library_, cusolverDnXsyevBatched)(
          handle_.get(), options_.get(), job, CUBLAS_FILL_MODE_LOWER, n, type, matrices, n, type, values,
          type, workspace_.view().data, on_device, host_workspace_.data(), on_host, info, items),
      "cuSOLVER", "find eigenvalues");
#else
  throw Error("matrices of this size need a build with CUDA 12.6.2 or newer\nUse --device cpu.");
#endif
}

template void BatchedEigensolver::solve(int, int, float*, bool, float*, int*);
template void BatchedEigensolver::solve(int, int, double*, bool, double*, int*);

}  // namespace infogeo::cuda
