#include "kernels/cuda/libraries.hpp"

#include <string>

#include "kernels/core/error.hpp"
#include "kernels/cuda/check.hpp"

namespace infogeo::cuda {
namespace {

void check_library(int status, const char* library, const char* action) {
  if (status != 0)
    throw Error(std::string(library) + " failed to " + action + ": status " + std::to_string(status));
}

cublasOperation_t form_of(bool transpose) { return transpose ? CUBLAS_OP_T : CUBLAS_OP_N; }

}  // namespace

/// The routine for `Real`, whose name has an S or a D between its two parts.
#define INFOGEO_BY_PRECISION(front, back)                                              \
  (std::get<sizeof(Real) / 8>(std::pair(INFOGEO_FUNCTION_OF(library_, front##S##back), \
                                        INFOGEO_FUNCTION_OF(library_, front##D##back))))

Cublas::Cublas(cudaStream_t stream) : handle_(nullptr, INFOGEO_FUNCTION_OF(library_, cublasDestroy_v2)) {
  cublasHandle_t handle = nullptr;
  check_library(INFOGEO_FUNCTION_OF(library_, cublasCreate_v2)(&handle), "cuBLAS", "start");
  handle_.reset(handle);
  check_library(INFOGEO_FUNCTION_OF(library_, cublasSetStream_v2)(handle, stream), "cuBLAS", "take a stream");
}

template <class Real>
void Cublas::gemm_batched(int items, const Product<Real>& product) const {
  const auto& [a, transpose_a, b, transpose_b, out, rows, width, depth] = product;
  const auto gemm = INFOGEO_BY_PRECISION(cublas, gemmStridedBatched);
  const Real one = 1;
  const Real zero = 0;
  // cuBLAS reads by columns, so it forms the transpose, b^T a^T.
  check_library(gemm(handle_.get(), form_of(transpose_b), form_of(transpose_a), width, rows, depth, &one,
                     b.data, transpose_b ? depth : width, b.stride, a.data, transpose_a ? rows : depth,
                     a.stride, &zero, out.data, width, out.stride, items),
                "cuBLAS", "multiply matrices");
}

template void Cublas::gemm_batched(int, const Product<float>&) const;
template void Cublas::gemm_batched(int, const Product<double>&) const;

template <class Real>
void Cublas::gemm(Block<const Real> a, Block<const Real> b, Index depth, Block<Real> out, Real alpha,
                  Real beta) const {
  check_library(INFOGEO_BY_PRECISION(cublas, gemm_v2)(
                    handle_.get(), form_of(b.is_transposed), form_of(a.is_transposed), out.columns, out.rows,
                    depth, &alpha, b.data, b.stride, a.data, a.stride, &beta, out.data, out.stride),
                "cuBLAS", "multiply matrices");
}

// Read by columns, our lower triangles are upper ones.
template <class Real>
void Cublas::syrk(Block<const Real> a, Block<Real> out, Real alpha, Real beta) const {
  check_library(
      INFOGEO_BY_PRECISION(cublas, syrk_v2)(handle_.get(), CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, a.columns,
                                            a.rows, &alpha, a.data, a.stride, &beta, out.data, out.stride),
      "cuBLAS", "add outer products");
}

template <class Real>
void Cublas::trsm(Block<Real> rows, Block<const Real> lower) const {
  const Real one = 1;
  check_library(INFOGEO_BY_PRECISION(cublas, trsm_v2)(handle_.get(), CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER,
                                                      form_of(lower.is_transposed), CUBLAS_DIAG_NON_UNIT,
                                                      rows.columns, rows.rows, &one, lower.data, lower.stride,
                                                      rows.data, rows.stride),
                "cuBLAS", "solve a triangular system");
}

template void Cublas::gemm(Block<const float>, Block<const float>, Index, Block<float>, float, float) const;
template void Cublas::syrk(Block<const float>, Block<float>, float, float) const;
template void Cublas::trsm(Block<float>, Block<const float>) const;
template void Cublas::gemm(Block<const double>, Block<const double>, Index, Block<double>, double,
                           double) const;
template void Cublas::syrk(Block<const double>, Block<double>, double, double) const;
template void Cublas::trsm(Block<double>, Block<const double>) const;

Cusolver::Cusolver(Device& device, cudaStream_t stream, bool clears_workspace)
    : device_(device),
      stream_(stream),
      clears_workspace_(clears_workspace),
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
#if CUSOLVER_VERSION >= 11701
  solves_batches_ = library_.version() >= std::array{11, 7, 1};
#endif
}

void Cusolver::reserve(std::size_t on_device, std::size_t on_host) {
  std::byte* workspace = workspace_.resize_exactly(static_cast<Index>(on_device)).data;
  if (clears_workspace_) check(cudaMemsetAsync(workspace, 0, on_device, stream_), "clear memory");
  if (on_host > host_workspace_.size()) {
    device_.synchronize();  // queued work may still use the old one
    host_workspace_.resize(on_host);
  }
}

template <class Real>
void Cusolver::solve(int items, int n, Real* matrices, bool with_vectors, Real* values, int* info) {
  if (!solves_batches_) {
    for (Index k = 0; k < items; ++k)
      solve_one<Real>({matrices + k * n * n, n, n}, with_vectors, values + k * n, info + k);
    return;
  }
#if CUSOLVER_VERSION >= 11701
  constexpr cudaDataType type = sizeof(Real) == 4 ? CUDA_R_32F : CUDA_R_64F;
  const cusolverEigMode_t job = with_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  std::size_t on_device = 0;
  std::size_t on_host = 0;
  check_library(INFOGEO_FUNCTION_OF(library_, cusolverDnXsyevBatched_bufferSize)(
                    handle_.get(), options_.get(), job, CUBLAS_FILL_MODE_LOWER, n, type, matrices, n, type,
                    values, type, &on_device, &on_host, items),
                "cuSOLVER", "size its workspace");
  reserve(on_device, on_host);
  check_library(
      INFOGEO_FUNCTION_OF(library_, cusolverDnXsyevBatched)(
          handle_.get(), options_.get(), job, CUBLAS_FILL_MODE_LOWER, n, type, matrices, n, type, values,
          type, workspace_.view().data, on_device, host_workspace_.data(), on_host, info, items),
      "cuSOLVER", "find eigenvalues");
#endif
}

template void Cusolver::solve(int, int, float*, bool, float*, int*);
template void Cusolver::solve(int, int, double*, bool, double*, int*);

template <class Real>
void Cusolver::solve_one(Block<Real> matrix, bool with_vectors, Real* values, int* info) {
  constexpr cudaDataType type = sizeof(Real) == 4 ? CUDA_R_32F : CUDA_R_64F;
  const auto call = [&](auto function, auto... rest) {
    return function(
        handle_.get(), options_.get(), with_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR,
        CUBLAS_FILL_MODE_LOWER, matrix.rows, type, matrix.data, matrix.stride, type, values, type, rest...);
  };
  std::size_t on_device = 0;
  std::size_t on_host = 0;
  check_library(call(INFOGEO_FUNCTION_OF(library_, cusolverDnXsyevd_bufferSize), &on_device, &on_host),
                "cuSOLVER", "size its workspace");
  reserve(on_device, on_host);
  check_library(call(INFOGEO_FUNCTION_OF(library_, cusolverDnXsyevd), workspace_.view().data, on_device,
                     host_workspace_.data(), on_host, info),
                "cuSOLVER", "find eigenvalues");
}

template void Cusolver::solve_one(Block<float>, bool, float*, int*);
template void Cusolver::solve_one(Block<double>, bool, double*, int*);

template <class Real>
void Cusolver::cholesky(Block<Real> matrix, int* info) {
  int size = 0;
  check_library(INFOGEO_BY_PRECISION(cusolverDn, potrf_bufferSize)(
                    handle_.get(), CUBLAS_FILL_MODE_UPPER, matrix.rows, matrix.data, matrix.stride, &size),
                "cuSOLVER", "size its workspace");
  auto* workspace = reinterpret_cast<Real*>(workspace_.resize(size * Index{sizeof(Real)}).data);
  check_library(INFOGEO_BY_PRECISION(cusolverDn, potrf)(handle_.get(), CUBLAS_FILL_MODE_UPPER, matrix.rows,
                                                        matrix.data, matrix.stride, workspace, size, info),
                "cuSOLVER", "factor a matrix");
}

template void Cusolver::cholesky(Block<float>, int*);
template void Cusolver::cholesky(Block<double>, int*);

#undef INFOGEO_BY_PRECISION

}  // namespace infogeo::cuda
