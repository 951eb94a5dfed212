// cuSOLVER over the host's LAPACK.

#include <cblas.h>
#include <cusolverDn.h>
#include <lapacke.h>

#include <algorithm>
#include <climits>
#include <cmath>

#include "tests/emulator/libraries/library_call.hpp"

using namespace infogeo::emulator;

// NOLINTBEGIN(readability-identifier-naming): cuSOLVER's names
struct cusolverDnContext : LibraryHandle {};
struct syevjInfo {};
// NOLINTEND(readability-identifier-naming)

namespace {

/// The real size is undocumented. This one grows with the batch, so that a caller cannot get by without
/// asking.
int workspace_size(int n, int batch) {
  require_argument(n >= 0 && batch >= 1, "a size is too small");
  const std::int64_t size = std::int64_t{n} * n * batch + 32;
  require_argument(size <= INT_MAX, "the workspace would not fit a 32-bit count");
  return static_cast<int>(size);
}

}  // namespace

cusolverStatus_t cusolverGetProperty(libraryPropertyType type, int* value) {
  *value = type == MAJOR_VERSION ? CUSOLVER_VER_MAJOR : 0;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  return library_call(__func__, CUSOLVER_STATUS_NOT_INITIALIZED, [&] { *handle = new cusolverDnContext; });
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
  delete handle;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreateSyevjInfo(syevjInfo_t* info) {
  *info = new syevjInfo;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroySyevjInfo(syevjInfo_t info) {
  delete info;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDsyevjBatched_bufferSize(cusolverDnHandle_t /*handle*/, cusolverEigMode_t /*jobz*/,
                                                    cublasFillMode_t /*uplo*/, int n, const double* /*A*/,
                                                    int /*lda*/, const double* /*W*/, int* lwork,
                                                    syevjInfo_t /*params*/, int batchSize) {
  return library_call(__func__, CUSOLVER_STATUS_INVALID_VALUE,
                      [&] { *lwork = workspace_size(n, batchSize); });
}

cusolverStatus_t cusolverDnDsyevjBatched(cusolverDnHandle_t handle, cusolverEigMode_t jobz,
                                         cublasFillMode_t uplo, int n, double* A, int lda, double* W,
                                         double* work, int lwork, int* info, syevjInfo_t params,
                                         int batchSize) {
  return library_call(__func__, CUSOLVER_STATUS_INVALID_VALUE, [&] {
    require_argument(lwork >= workspace_size(n, batchSize), "the workspace is too small");
    require_argument(lda >= std::max(n, 1) && params != nullptr, "a bad leading dimension, or no parameters");
    const std::size_t count = batchSize;
    require_on_device(A, count * lda * n, handle->device);
    require_on_device(W, count * n, handle->device);
    require_on_device(work, lwork, handle->device);
    require_on_device(info, count, handle->device);
    handle->submit([=] {
      openblas_set_num_threads(1);  // other threads cannot reach device memory
      std::fill_n(work, lwork, NAN);
      for (std::size_t i = 0; i < count; ++i) {
        const int status =
            LAPACKE_dsyev(LAPACK_COL_MAJOR, jobz == CUSOLVER_EIG_MODE_VECTOR ? 'V' : 'N',
                          uplo == CUBLAS_FILL_MODE_LOWER ? 'L' : 'U', n, A + i * lda * n, lda, W + i * n);
        info[i] = status == 0 ? 0 : n + 1;
      }
    });
  });
}
