// cuSOLVER over the host's LAPACK.

#include <cblas.h>
#include <cusolverDn.h>
#include <lapacke.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "tests/emulator/libraries/library_call.hpp"

using namespace infogeo::emulator;

// NOLINTBEGIN(readability-identifier-naming): cuSOLVER's names
struct cusolverDnContext : LibraryHandle {};
struct syevjInfo {};
struct cusolverDnParams {};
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

bool cusolver_is(std::string_view fault) {
  const char* planted = std::getenv("INFOGEO_EMULATOR_CUSOLVER");
  return planted != nullptr && planted == fault;
}

/// cuSOLVER's solver for one matrix waits for its stream, and fails as a call if the matrix is not finite.
bool is_finite_now(cusolverDnHandle_t handle, const void* matrix, std::int64_t size, cudaDataType type) {
  bool finite = true;
  runtime_call("cusolverDnXsyevd", [&] {
    find_stream(handle->stream).synchronise();
    const DeviceAccess access;
    for (std::int64_t k = 0; k < size; ++k)
      finite &= std::isfinite(type == CUDA_R_32F ? static_cast<const float*>(matrix)[k]
                                                 : static_cast<const double*>(matrix)[k]);
  });
  return finite;
}

/// With INFOGEO_EMULATOR_CUSOLVER=unconverged, every second item reports that it did not converge.
template <class Real>
void solve_batch(cusolverDnHandle_t handle, cusolverEigMode_t job, cublasFillMode_t triangle, int n,
                 Real* matrices, int leading, Real* values, Real* work, std::int64_t work_size, int* info,
                 int batch) {
  require_argument(work_size >= workspace_size(n, batch), "the workspace is too small");
  require_argument(leading >= std::max(n, 1), "the leading dimension is too small");
  const std::size_t count = batch;
  require_on_device(matrices, count * leading * n, handle->device);
  require_on_device(values, count * n, handle->device);
  require_on_device(work, work_size, handle->device);
  require_on_device(info, count, handle->device);
  const bool failing = cusolver_is("unconverged");
  handle->submit([=] {
    openblas_set_num_threads(1);  // other threads cannot reach device memory
    std::fill_n(work, work_size, NAN);
    const auto syev = std::get<sizeof(Real) / 8>(std::pair(&LAPACKE_ssyev, &LAPACKE_dsyev));
    for (std::size_t i = 0; i < count; ++i) {
      Real* matrix = matrices + i * leading * n;
      const int status =
          syev(LAPACK_COL_MAJOR, job == CUSOLVER_EIG_MODE_VECTOR ? 'V' : 'N',
               triangle == CUBLAS_FILL_MODE_LOWER ? 'L' : 'U', n, matrix, leading, values + i * n);
      info[i] = status == 0 && (!failing || i % 2 == 0) ? 0 : n + 1;
      if (info[i] != 0) std::fill_n(values + i * n, n, 1);
    }
  });
}

cusolverStatus_t size_workspaces(const char* call, int n, int batch, cudaDataType type, size_t* on_device,
                                 size_t* on_host) {
  return library_call(call, CUSOLVER_STATUS_INVALID_VALUE, [&] {
    *on_device = workspace_size(n, batch) * (type == CUDA_R_32F ? sizeof(float) : sizeof(double));
    *on_host = n;
  });
}

using Workspace = std::pair<void*, size_t>;

cusolverStatus_t solve_typed(const char* call, cusolverDnHandle_t handle, cusolverEigMode_t job,
                             cublasFillMode_t triangle, int n, std::array<cudaDataType, 3> types,
                             void* matrices, int leading, void* values, Workspace on_device,
                             Workspace on_host, int* info, int batch) {
  return library_call(call, CUSOLVER_STATUS_INVALID_VALUE, [&] {
    require_argument(types[1] == types[0] && types[2] == types[0], "the types differ");
    require_argument(on_host.first != nullptr && !in_device_address_space(on_host.first) &&
                         std::cmp_greater_equal(on_host.second, n),
                     "the host's workspace is not one");
    const auto solve_as = [&]<class Real>(Real* typed) {
      solve_batch(handle, job, triangle, n, static_cast<Real*>(matrices), leading, typed,
                  static_cast<Real*>(on_device.first), on_device.second / sizeof(Real), info, batch);
    };
    types[0] == CUDA_R_32F ? solve_as(static_cast<float*>(values)) : solve_as(static_cast<double*>(values));
  });
}

/// As cuSOLVER may, it spoils the other triangle, and takes NaN for a good pivot.
template <class Real>
void factorise(cusolverDnHandle_t handle, cublasFillMode_t triangle, int n, Real* matrix, int leading,
               Real* work, int work_size, int* info) {
  require_argument(work_size >= workspace_size(n, 1), "the workspace is too small");
  require_argument(leading >= std::max(n, 1), "the leading dimension is too small");
  require_on_device(matrix, static_cast<std::size_t>(leading) * (n - 1) + n, handle->device);
  require_on_device(work, work_size, handle->device);
  require_on_device(info, 1, handle->device);
  handle->submit([=] {
    openblas_set_num_threads(1);
    std::fill_n(work, work_size, NAN);
    const bool lower = triangle == CUBLAS_FILL_MODE_LOWER;
    const auto potrf = std::get<sizeof(Real) / 8>(std::pair(&LAPACKE_spotrf_work, &LAPACKE_dpotrf_work));
    *info = potrf(LAPACK_COL_MAJOR, lower ? 'L' : 'U', n, matrix, leading);
    if (*info > 0 && std::isnan(matrix[(*info - 1) * (leading + std::int64_t{1})])) *info = 0;
    for (std::int64_t i = 0; i < n; ++i) {
      for (std::int64_t j = 0; j < i; ++j) matrix[lower ? i * leading + j : j * leading + i] = NAN;
    }
  });
}

}  // namespace

cusolverStatus_t cusolverGetProperty(libraryPropertyType type, int* value) {
  *value =
      (cusolver_is("old") ? std::array{11, 6, 1}
                          : std::array{CUSOLVER_VER_MAJOR, CUSOLVER_VER_MINOR, CUSOLVER_VER_PATCH})[type];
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
    require_argument(params != nullptr, "there are no parameters");
    solve_batch(handle, jobz, uplo, n, A, lda, W, work, lwork, info, batchSize);
  });
}

cusolverStatus_t cusolverDnSpotrf_bufferSize(cusolverDnHandle_t /*handle*/, cublasFillMode_t /*uplo*/, int n,
                                             float* /*A*/, int /*lda*/, int* Lwork) {
  return library_call(__func__, CUSOLVER_STATUS_INVALID_VALUE, [&] { *Lwork = workspace_size(n, 1); });
}

cusolverStatus_t cusolverDnSpotrf(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, float* A, int lda,
                                  float* Workspace, int Lwork, int* devInfo) {
  return library_call(__func__, CUSOLVER_STATUS_INVALID_VALUE,
                      [&] { factorise(handle, uplo, n, A, lda, Workspace, Lwork, devInfo); });
}

cusolverStatus_t cusolverDnDpotrf_bufferSize(cusolverDnHandle_t /*handle*/, cublasFillMode_t /*uplo*/, int n,
                                             double* /*A*/, int /*lda*/, int* Lwork) {
  return library_call(__func__, CUSOLVER_STATUS_INVALID_VALUE, [&] { *Lwork = workspace_size(n, 1); });
}

cusolverStatus_t cusolverDnDpotrf(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, double* A, int lda,
                                  double* Workspace, int Lwork, int* devInfo) {
  return library_call(__func__, CUSOLVER_STATUS_INVALID_VALUE,
                      [&] { factorise(handle, uplo, n, A, lda, Workspace, Lwork, devInfo); });
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t streamId) {
  handle->stream = streamId;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t* params) {
  *params = new cusolverDnParams;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroyParams(cusolverDnParams_t params) {
  delete params;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXsyevd_bufferSize(cusolverDnHandle_t /*handle*/, cusolverDnParams_t /*params*/,
                                             cusolverEigMode_t /*jobz*/, cublasFillMode_t /*uplo*/, int64_t n,
                                             cudaDataType dataTypeA, const void* /*A*/, int64_t /*lda*/,
                                             cudaDataType /*dataTypeW*/, const void* /*W*/,
                                             cudaDataType /*computeType*/, size_t* workspaceInBytesOnDevice,
                                             size_t* workspaceInBytesOnHost) {
  return size_workspaces(__func__, n, 1, dataTypeA, workspaceInBytesOnDevice, workspaceInBytesOnHost);
}

cusolverStatus_t cusolverDnXsyevd(cusolverDnHandle_t handle, cusolverDnParams_t /*params*/,
                                  cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n,
                                  cudaDataType dataTypeA, void* A, int64_t lda, cudaDataType dataTypeW,
                                  void* W, cudaDataType computeType, void* bufferOnDevice,
                                  size_t workspaceInBytesOnDevice, void* bufferOnHost,
                                  size_t workspaceInBytesOnHost, int* info) {
  if (!is_finite_now(handle, A, (n - 1) * lda + n, dataTypeA)) return CUSOLVER_STATUS_EXECUTION_FAILED;
  return solve_typed(__func__, handle, jobz, uplo, n, {dataTypeA, dataTypeW, computeType}, A, lda, W,
                     {bufferOnDevice, workspaceInBytesOnDevice}, {bufferOnHost, workspaceInBytesOnHost}, info,
                     1);
}

#if CUSOLVER_VERSION >= 11701
cusolverStatus_t cusolverDnXsyevBatched_bufferSize(
    cusolverDnHandle_t /*handle*/, cusolverDnParams_t /*params*/, cusolverEigMode_t /*jobz*/,
    cublasFillMode_t /*uplo*/, int64_t n, cudaDataType dataTypeA, const void* /*A*/, int64_t /*lda*/,
    cudaDataType /*dataTypeW*/, const void* /*W*/, cudaDataType /*computeType*/,
    size_t* workspaceInBytesOnDevice, size_t* workspaceInBytesOnHost, int64_t batchSize) {
  return size_workspaces(__func__, n, batchSize, dataTypeA, workspaceInBytesOnDevice, workspaceInBytesOnHost);
}

cusolverStatus_t cusolverDnXsyevBatched(cusolverDnHandle_t handle, cusolverDnParams_t /*params*/,
                                        cusolverEigMode_t jobz, cublasFillMode_t uplo, int64_t n,
                                        cudaDataType dataTypeA, void* A, int64_t lda, cudaDataType dataTypeW,
                                        void* W, cudaDataType computeType, void* bufferOnDevice,
                                        size_t workspaceInBytesOnDevice, void* bufferOnHost,
                                        size_t workspaceInBytesOnHost, int* info, int64_t batchSize) {
  if (cusolver_is("old")) return CUSOLVER_STATUS_NOT_SUPPORTED;
  return solve_typed(__func__, handle, jobz, uplo, n, {dataTypeA, dataTypeW, computeType}, A, lda, W,
                     {bufferOnDevice, workspaceInBytesOnDevice}, {bufferOnHost, workspaceInBytesOnHost}, info,
                     batchSize);
}
#endif
