// Direct cuBLAS and cuSOLVER calls, to set beside our kernels. Each case checks its result before it is
// timed.

#include <benchmark/benchmark.h>
#include <cublas_v2.h>
#include <cusolverDn.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <random>

#include "bench/spd_cases.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/core/error.hpp"
#include "kernels/cuda/check.hpp"
#include "kernels/cuda/libraries.hpp"
#include "kernels/cuda/toolkit.hpp"

namespace infogeo::cuda {
namespace {

void require(bool condition, const char* failure) {
  if (!condition) throw Error(failure);
}

template <class Real>
std::vector<Real> random_values(Index size) {
  std::minstd_rand random(size);
  std::vector<Real> values(size);
  for (Real& value : values) value = std::uniform_real_distribution<Real>(0.5, 1.5)(random);
  return values;
}

/// The libraries work on the default stream, and the Device on its own.
void wait_for_gpu() { check(cudaDeviceSynchronize(), "finish its queued work"); }

void time_calls(benchmark::State& state, const std::function<void()>& calls) {
  while (state.KeepRunning()) {
    calls();
    wait_for_gpu();
  }
}

class Blas {
 public:
  Blas() { require(INFOGEO_FUNCTION_OF(library_, cublasCreate_v2)(&handle_) == 0, "cuBLAS cannot start"); }
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas() { destroy_(handle_); }

  void use_tf32() const {
    require(INFOGEO_FUNCTION_OF(library_, cublasSetMathMode)(handle_, CUBLAS_TF32_TENSOR_OP_MATH) == 0,
            "cuBLAS refused TF32");
  }

  /// c = a b, or a b^T, all row-major, which is c^T = b^T a^T to cuBLAS.
  template <class Real>
  void multiply(View<Real, 2> a, View<Real, 2> b, bool transposed, View<Real, 2> c) const {
    const Real one = 1;
    const Real zero = 0;
    const auto gemm = std::get<sizeof(Real) / 8>(gemms_);
    require(gemm(handle_, transposed ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_N, c.extents[1], c.extents[0],
                 a.extents[1], &one, b.data, b.extents[1], a.data, a.extents[1], &zero, c.data,
                 c.extents[1]) == 0,
            "cuBLAS refused a product");
  }

  /// The lower triangle of c = a^T a.
  void gram(View<float, 2> a, float* c) const {
    const float one = 1;
    const float zero = 0;
    const Index n = a.extents[1];
    require(syrk_(handle_, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, n, a.extents[0], &one, a.data, n, &zero, c,
                  n) == 0,
            "cuBLAS refused a product");
  }

  /// Multiplies, and compares the last row with a loop on the host.
  template <class Real>
  void multiply_and_check(Device& device, View<Real, 2> a, View<Real, 2> b, bool transposed,
                          View<Real, 2> c) const {
    multiply(a, b, transposed, c);
    wait_for_gpu();
    const auto fetch = [&](View<Real, 2> matrix) {
      std::vector<Real> values(matrix.size());
      device.read(values.data(), matrix.data, matrix.bytes());
      return values;
    };
    const std::vector<Real> left = fetch(a.slice(a.extents[0] - 1, 1));
    const std::vector<Real> right = fetch(b);
    for (Index j = 0; const Real found : fetch(c.slice(c.extents[0] - 1, 1))) {
      double sum = 0;
      for (Index k = 0; k < std::ssize(left); ++k)
        sum += left[k] * right[transposed ? j * b.extents[1] + k : k * b.extents[1] + j];
      require(std::abs(found - sum) <= 2e-3 * sum, "cuBLAS gave a wrong product");
      ++j;
    }
  }

 private:
  ToolkitLibrary library_{CudaLibrary::cublas};
  decltype(&cublasDestroy_v2) destroy_ = INFOGEO_FUNCTION_OF(library_, cublasDestroy_v2);
  std::pair<decltype(&cublasSgemm_v2), decltype(&cublasDgemm_v2)> gemms_{
      INFOGEO_FUNCTION_OF(library_, cublasSgemm_v2), INFOGEO_FUNCTION_OF(library_, cublasDgemm_v2)};
  decltype(&cublasSsyrk_v2) syrk_ = INFOGEO_FUNCTION_OF(library_, cublasSsyrk_v2);
  cublasHandle_t handle_ = nullptr;
};

/// cuBLAS takes the tensor cores for f64 by itself.
template <class Real, bool in_tf32 = false>
void square_product(benchmark::State& state, Device& device) {
  const Index n = state.range(0);
  const Blas blas;
  if (in_tf32) blas.use_tf32();
  const Buffer<Real> a(device, random_values<Real>(n * n));
  const Buffer<Real> c(device, n * n);
  blas.multiply_and_check(device, a.matrix(n), a.matrix(n), false, c.matrix(n));
  time_calls(state, [&] { blas.multiply(a.matrix(n), a.matrix(n), false, c.matrix(n)); });
  state.counters["flops"] = {2.0 * std::pow(n, 3), benchmark::Counter::kIsIterationInvariantRate};
}

/// LDA's E-step as two dense products an iteration, without the divisions between them: the best that cuBLAS
/// could do. It has the shape of kernel_bench's expected_counts_20_iterations.
void dense_e_step(benchmark::State& state, Device& device) {
  constexpr Index terms = 7700;
  const Index topics = state.range(0);
  const Index documents = state.range(1);
  const Blas blas;
  const Buffer<float> theta(device, random_values<float>(documents * topics));
  const Buffer<float> weights(device, random_values<float>(terms * topics));
  const Buffer<float> norms(device, documents * terms);
  const Buffer<float> gains(device, documents * topics);
  blas.multiply_and_check(device, theta.matrix(topics), weights.matrix(topics), true, norms.matrix(terms));
  blas.multiply_and_check(device, norms.matrix(terms), weights.matrix(topics), false, gains.matrix(topics));
  time_calls(state, [&] {
    for (int iteration = 0; iteration < 20; ++iteration) {
      blas.multiply(theta.matrix(topics), weights.matrix(topics), true, norms.matrix(terms));
      blas.multiply(norms.matrix(terms), weights.matrix(topics), false, gains.matrix(topics));
    }
  });
  state.SetItemsProcessed(state.iterations() * documents);
}

/// Two SYRKs, of the shape that `infogeo bench --workload fisher` has.
void gram_pair(benchmark::State& state, Device& device) {
  const Index n = state.range(0);
  const Index rows = state.range(1);
  const Blas blas;
  const std::vector<float> values = random_values<float>(2 * rows * n);
  const Buffer<float> a(device, values);
  const Buffer<float> c(device, 2 * n * n);
  const auto both = [&] {
    for (const Index k : {0, 1}) blas.gram(a.matrix(n).slice(k * rows, rows), c.view().data + k * n * n);
  };
  both();
  wait_for_gpu();
  double sum = 0;
  for (Index i = 0; i < rows; ++i) sum += values[i * n + 1] * values[i * n];
  require(std::abs(c.to_host()[n] - sum) <= 1e-3 * sum, "cuBLAS gave a wrong product");
  time_calls(state, both);
  state.counters["flops"] = {static_cast<double>(2 * rows * n * (n + 1)),
                             benchmark::Counter::kIsIterationInvariantRate};
}

/// Whether matrix = vectors diag(values) vectors^T, with the vectors in rows.
bool is_spectrum_of(const double* matrix, const double* vectors, const double* values, Index n) {
  for (Index cell = 0; cell < n * n; ++cell) {
    double sum = 0;
    for (Index k = 0; k < n; ++k) sum += vectors[k * n + cell / n] * values[k] * vectors[k * n + cell % n];
    if (!(std::abs(sum - matrix[cell]) < 1e-9)) return false;
  }
  return true;
}

/// cuSOLVER's batched Jacobi method, for up to 32 rows.
class JacobiEigensolver {
 public:
  JacobiEigensolver(Device& device, cudaStream_t /*default*/) : workspace_(device) {
    cusolverDnHandle_t handle = nullptr;
    require(INFOGEO_FUNCTION_OF(library_, cusolverDnCreate)(&handle) == 0, "cuSOLVER cannot start");
    handle_.reset(handle);
    syevjInfo_t options = nullptr;
    require(INFOGEO_FUNCTION_OF(library_, cusolverDnCreateSyevjInfo)(&options) == 0, "cuSOLVER cannot start");
    options_.reset(options);
  }

  void solve(int items, int n, double* matrices, bool with_vectors, double* values, int* info) {
    const cusolverEigMode_t job = with_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
    int room = 0;
    require(INFOGEO_FUNCTION_OF(library_, cusolverDnDsyevjBatched_bufferSize)(
                handle_.get(), job, CUBLAS_FILL_MODE_LOWER, n, matrices, n, values, &room, options_.get(),
                items) == 0,
            "cuSOLVER refused a batch");
    require(INFOGEO_FUNCTION_OF(library_, cusolverDnDsyevjBatched)(
                handle_.get(), job, CUBLAS_FILL_MODE_LOWER, n, matrices, n, values,
                workspace_.resize(room).data, room, info, options_.get(), items) == 0,
            "cuSOLVER refused a batch");
  }

 private:
  ToolkitLibrary library_{CudaLibrary::cusolver};
  LibraryHandleOwner<cusolverDnHandle_t, cusolverStatus_t> handle_{
      nullptr, INFOGEO_FUNCTION_OF(library_, cusolverDnDestroy)};
  LibraryHandleOwner<syevjInfo_t, cusolverStatus_t> options_{
      nullptr, INFOGEO_FUNCTION_OF(library_, cusolverDnDestroySyevjInfo)};
  Buffer<double> workspace_;
};

/// As its users call it, without our precaution.
struct PlainCusolver : Cusolver {
  PlainCusolver(Device& device, cudaStream_t stream) : Cusolver(device, stream, false) {}
};

/// A function of kernel_bench's matrices as an eigensolver and a product, without the scaling between them:
/// the best that the libraries could do.
template <class Eigensolver>
void solve_and_rebuild(benchmark::State& state, Device& device) {
  const auto n = static_cast<int>(state.range(0));
  const auto batch = static_cast<int>(state.range(1));
  const Index size = Index{n} * n;
  const std::vector<double> matrices = repeated_spd_input<double>(n, batch);
  const Buffer<double> input(device, matrices);
  const Buffer<double> vectors(device, batch * size);
  const Buffer<double> result(device, batch * size);
  const Buffer<double> values(device, Index{batch} * n);
  const Buffer<int> statuses(device, batch);
  Eigensolver eigensolver(device, nullptr);
  const Cublas blas(nullptr);
  const auto solve = [&] {
    const Rows<double> u{vectors.view().data, size};
    check(cudaMemcpyAsync(u.data, input.view().data, input.view().bytes(), cudaMemcpyDeviceToDevice),
          "copy memory");
    eigensolver.solve(batch, n, u.data, true, values.view().data, statuses.view().data);
    blas.gemm_batched(batch, Product<double>{u, true, u, false, {result.view().data, size}, n, n, n});
  };

  solve();
  wait_for_gpu();
  const Index last = batch - 1;
  require(std::ranges::count(statuses.to_host(), 0) == batch &&
              is_spectrum_of(&matrices[last * size], &vectors.to_host()[last * size],
                             &values.to_host()[last * n], n),
          "cuSOLVER gave a wrong spectrum");
  require(std::abs(result.to_host().back() - 1) < 1e-9, "cuBLAS gave a wrong product");
  time_calls(state, solve);
  state.SetItemsProcessed(state.iterations() * batch);
}

/// Returns whether all passed. The emulator gets small cases, to test this program and not to time it.
bool run_cases(Gpu& gpu) {
  const bool small = gpu.card().is_emulated();
  bool passed = true;
  const auto add = [&](const char* name, void (*time_case)(benchmark::State&, Device&)) {
    const auto guarded = [&, time_case](benchmark::State& state) {
      try {
        time_case(state, gpu);
        state.SetLabel(gpu.name());
      } catch (const Error& error) {
        state.SkipWithError(error.what());
        passed = false;
      }
    };
    return benchmark::RegisterBenchmark(name, guarded)->UseRealTime()->Unit(benchmark::kMillisecond);
  };
  add("cublas/sgemm", square_product<float>)->ArgName("n")->Arg(small ? 33 : 8192);
  add("cublas/sgemm_tf32", square_product<float, true>)->ArgName("n")->Arg(small ? 33 : 8192);
  add("cublas/dgemm", square_product<double>)->ArgName("n")->Arg(small ? 33 : 4096);
  add("cublas/dense_e_step_20_iterations", dense_e_step)
      ->ArgNames({"topics", "documents"})
      ->Args({100, small ? 3 : 16384});
  add("cublas/ssyrk_pair", gram_pair)
      ->ArgNames({"width", "rows"})
      ->Args({small ? 5 : 1024, small ? 7 : 16384});
  for (const Index n : small ? std::vector<Index>{3, 33} : spd_bench_sizes) {
    const Index batch = small ? 5 : (Index{1} << 23) / (n * n);
    // Larger batches would overflow their workspaces' 32-bit sizes.
    if (n <= 32)
      add("cusolver/syevj_and_product_f64", solve_and_rebuild<JacobiEigensolver>)
          ->ArgNames({"n", "batch"})
          ->Args({n, std::min<Index>(batch, 1 << 17)});
    add("cusolver/xsyev_and_product_f64", solve_and_rebuild<PlainCusolver>)
        ->ArgNames({"n", "batch"})
        ->Args({n, std::min<Index>(batch, 1 << 14)});
  }
  return benchmark::RunSpecifiedBenchmarks() > 0 && passed;
}

}  // namespace
}  // namespace infogeo::cuda

int main(int count, char** arguments) {
  benchmark::Initialize(&count, arguments);
  if (benchmark::ReportUnrecognizedArguments(count, arguments)) return 2;
  try {
    const std::unique_ptr<infogeo::Gpu> gpu = infogeo::open_first_gpu();
    infogeo::cuda::check(cudaSetDevice(gpu->card().ordinal),
                         "open the GPU");  // this program has a runtime of its own
    return infogeo::cuda::run_cases(*gpu) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "No GPU to time: %s\n", error.what());
    return 1;
  }
}
