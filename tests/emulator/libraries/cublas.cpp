// cuBLAS over the host's BLAS.

#include <cblas.h>
#include <cublas_v2.h>

#include <algorithm>

#include "tests/emulator/libraries/library_call.hpp"

using namespace infogeo::emulator;

struct cublasContext : LibraryHandle {};  // NOLINT(readability-identifier-naming): cuBLAS's name

namespace {

/// `rows` and `columns` are those after the operation.
template <class Real>
void require_matrix(cublasHandle_t handle, const Real* values, cublasOperation_t operation, int rows,
                    int columns, int leading) {
  if (operation != CUBLAS_OP_N) std::swap(rows, columns);
  require_argument(rows >= 0 && columns >= 0 && leading >= std::max(rows, 1),
                   "a size or leading dimension is too small");
  if (rows > 0 && columns > 0)
    require_on_device(values, static_cast<std::size_t>(leading) * (columns - 1) + rows, handle->device);
}

CBLAS_TRANSPOSE form(cublasOperation_t operation) {
  return operation == CUBLAS_OP_N ? CblasNoTrans : CblasTrans;
}
CBLAS_UPLO half(cublasFillMode_t triangle) {
  return triangle == CUBLAS_FILL_MODE_LOWER ? CblasLower : CblasUpper;
}

template <class Real, class HostSyrk>
cublasStatus_t syrk(const char* name, HostSyrk host_syrk, cublasHandle_t handle, cublasFillMode_t triangle,
                    cublasOperation_t operation, int n, int k, const Real* alpha, const Real* a, int lda,
                    const Real* beta, Real* c, int ldc) {
  return library_call(name, CUBLAS_STATUS_INVALID_VALUE, [&] {
    require_matrix(handle, a, operation, n, k, lda);
    require_matrix(handle, c, CUBLAS_OP_N, n, n, ldc);
    handle->submit([=, product_factor = *alpha, old_factor = *beta] {
      openblas_set_num_threads(1);
      host_syrk(CblasColMajor, half(triangle), form(operation), n, k, product_factor, a, lda, old_factor, c,
                ldc);
    });
  });
}

template <class Real, class HostTrsm>
cublasStatus_t trsm(const char* name, HostTrsm host_trsm, cublasHandle_t handle, cublasSideMode_t side,
                    cublasFillMode_t triangle, cublasOperation_t operation, cublasDiagType_t diagonal, int m,
                    int n, const Real* alpha, const Real* a, int lda, Real* b, int ldb) {
  return library_call(name, CUBLAS_STATUS_INVALID_VALUE, [&] {
    const bool left = side == CUBLAS_SIDE_LEFT;
    require_matrix(handle, a, CUBLAS_OP_N, left ? m : n, left ? m : n, lda);
    require_matrix(handle, b, CUBLAS_OP_N, m, n, ldb);
    handle->submit([=, factor = *alpha] {
      openblas_set_num_threads(1);
      host_trsm(CblasColMajor, left ? CblasLeft : CblasRight, half(triangle), form(operation),
                diagonal == CUBLAS_DIAG_UNIT ? CblasUnit : CblasNonUnit, m, n, factor, a, lda, b, ldb);
    });
  });
}

template <class Real, class HostGemm>
cublasStatus_t gemm(const char* name, HostGemm host_gemm, cublasHandle_t handle, cublasOperation_t transa,
                    cublasOperation_t transb, int m, int n, int k, const Real* alpha, const Real* a, int lda,
                    const Real* b, int ldb, const Real* beta, Real* c, int ldc) {
  return library_call(name, CUBLAS_STATUS_INVALID_VALUE, [&] {
    require_matrix(handle, a, transa, m, k, lda);
    require_matrix(handle, b, transb, k, n, ldb);
    require_matrix(handle, c, CUBLAS_OP_N, m, n, ldc);
    require_argument(!in_device_address_space(alpha) && !in_device_address_space(beta),
                     "a scalar is not on the host");
    handle->submit([=, product_factor = *alpha, old_factor = *beta] {
      openblas_set_num_threads(1);  // other threads cannot reach device memory
      host_gemm(CblasColMajor, form(transa), form(transb), m, n, k, product_factor, a, lda, b, ldb,
                old_factor, c, ldc);
    });
  });
}

using Size = long long;

template <class One>
cublasStatus_t for_batch(int count, bool results_are_apart, const One& one) {
  if (count < 0 || (count > 1 && !results_are_apart)) return CUBLAS_STATUS_INVALID_VALUE;
  const DeviceAccess access;  // once, since without protection keys it is slow
  for (int i = 0; i < count; ++i) {
    if (const cublasStatus_t status = one(i); status != CUBLAS_STATUS_SUCCESS) return status;
  }
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

cublasStatus_t cublasGetProperty(libraryPropertyType type, int* value) {
  *value = type == MAJOR_VERSION ? CUBLAS_VER_MAJOR : 0;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return library_call(__func__, CUBLAS_STATUS_NOT_INITIALIZED, [&] { *handle = new cublasContext; });
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m,
                           int n, int k, const float* alpha, const float* A, int lda, const float* B, int ldb,
                           const float* beta, float* C, int ldc) {
  return gemm(__func__, cblas_sgemm, handle, transa, transb, m, n, k, alpha, A, lda, B, ldb, beta, C, ldc);
}

cublasStatus_t cublasDgemm(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m,
                           int n, int k, const double* alpha, const double* A, int lda, const double* B,
                           int ldb, const double* beta, double* C, int ldc) {
  return gemm(__func__, cblas_dgemm, handle, transa, transb, m, n, k, alpha, A, lda, B, ldb, beta, C, ldc);
}

/// Products stay in f32, which is within what TF32 allows.
cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t /*mode*/) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
  handle->stream = streamId;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t transa,
                                         cublasOperation_t transb, int m, int n, int k, const float* alpha,
                                         const float* A, int lda, long long strideA, const float* B, int ldb,
                                         long long strideB, const float* beta, float* C, int ldc,
                                         long long strideC, int batchCount) {
  return for_batch(batchCount, strideC >= Size{ldc} * n, [&](int i) {
    return gemm("cublasSgemmStridedBatched", cblas_sgemm, handle, transa, transb, m, n, k, alpha,
                A + i * strideA, lda, B + i * strideB, ldb, beta, C + i * strideC, ldc);
  });
}

cublasStatus_t cublasDgemmStridedBatched(cublasHandle_t handle, cublasOperation_t transa,
                                         cublasOperation_t transb, int m, int n, int k, const double* alpha,
                                         const double* A, int lda, long long strideA, const double* B,
                                         int ldb, long long strideB, const double* beta, double* C, int ldc,
                                         long long strideC, int batchCount) {
  return for_batch(batchCount, strideC >= Size{ldc} * n, [&](int i) {
    return gemm("cublasDgemmStridedBatched", cblas_dgemm, handle, transa, transb, m, n, k, alpha,
                A + i * strideA, lda, B + i * strideB, ldb, beta, C + i * strideC, ldc);
  });
}

cublasStatus_t cublasSsyrk(cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans, int n,
                           int k, const float* alpha, const float* A, int lda, const float* beta, float* C,
                           int ldc) {
  return syrk(__func__, cblas_ssyrk, handle, uplo, trans, n, k, alpha, A, lda, beta, C, ldc);
}

cublasStatus_t cublasDsyrk(cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans, int n,
                           int k, const double* alpha, const double* A, int lda, const double* beta,
                           double* C, int ldc) {
  return syrk(__func__, cblas_dsyrk, handle, uplo, trans, n, k, alpha, A, lda, beta, C, ldc);
}

cublasStatus_t cublasStrsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,
                           cublasOperation_t trans, cublasDiagType_t diag, int m, int n, const float* alpha,
                           const float* A, int lda, float* B, int ldb) {
  return trsm(__func__, cblas_strsm, handle, side, uplo, trans, diag, m, n, alpha, A, lda, B, ldb);
}

cublasStatus_t cublasDtrsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,
                           cublasOperation_t trans, cublasDiagType_t diag, int m, int n, const double* alpha,
                           const double* A, int lda, double* B, int ldb) {
  return trsm(__func__, cblas_dtrsm, handle, side, uplo, trans, diag, m, n, alpha, A, lda, B, ldb);
}
