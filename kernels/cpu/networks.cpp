#include "kernels/cpu/networks.hpp"

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include <algorithm>
#include <numeric>
#include <tuple>

#include "kernels/core/parallel.hpp"
#include "kernels/cpu/lapack.hpp"
#include "kernels/cpu/policies.hpp"

namespace infogeo::cpu {
namespace {

/// Dead units and sure predictions leave subnormal numbers, which some x86 CPUs take 100 times as long over.
struct FlushSubnormals {
#ifdef __SSE__
  FlushSubnormals() { _mm_setcsr(before | 0x8040U); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals() { _mm_setcsr(before); }

  unsigned before = _mm_getcsr();
#endif
};

/// BLAS rounds differently as shapes change, so an extent is cut the same way for any number of threads.
/// Larger tiles spend less on packing, and smaller ones feed more threads.
class Tiling {
 public:
  explicit Tiling(Index extent)
      : extent_(extent), side_(round_up(ceil_div(extent, ceil_div(extent, extent > 1024 ? 576 : 288)), 16)) {}

  Index count() const { return ceil_div(extent_, side_); }
  Range operator[](Index tile) const { return {tile * side_, std::min(extent_, (tile + 1) * side_)}; }

 private:
  Index extent_;
  Index side_;
};

template <class Real>
class CpuNetworkKernels final : public NetworkKernels<Real> {
 public:
  using In = Block<const Real>;
  using Out = Block<Real>;

  explicit CpuNetworkKernels(int threads) : threads_(threads) {}

  void divide(Out rows, In lower) override {
    if (rows.size() == 0) return;
    const Tiling down(rows.rows);
    each_tile(down.count(), rows.size() * rows.columns,
              [&](Index tile) { divide_tile(rows.some_rows(down[tile].first, down[tile].size()), lower); });
  }

  void eigen(Out matrix, bool with_vectors, Real* values, int* status) override {
    const bool is_finite =
        std::all_of(matrix.data, matrix.data + matrix.size(), [](Real x) { return std::isfinite(x); });
    *status = is_finite && lapack_.syevd(matrix.data, values, matrix.rows, with_vectors) ? 0 : 1;
  }

  void dot(View<const Real> a, const Real* b, double* out) override {
    constexpr Index length = 4096;  // longer sums go on in doubles
    partial_sums_.resize(ceil_div(a.size(), length));
    in_pieces(std::ssize(partial_sums_), 16, [&](Range pieces) {
      for (Index k = pieces.first; k < pieces.last; ++k)
        partial_sums_[k] =
            short_dot(a.data + k * length, b + k * length, std::min(length, a.size() - k * length));
    });
    *out = std::accumulate(partial_sums_.begin(), partial_sums_.end(), 0.0);
  }

  void for_each_cell(const NetworkCells<Real>& operation) override {
    if (const auto* mirror = std::get_if<cells::Mirror<Real>>(&operation)) return in_bands(*mirror);
    const Index size = std::visit([](const auto& one) { return one.out.size(); }, operation);
    in_pieces(size, 1 << 15, [&](Range places) { compute_cells(operation, places); });
  }

  void for_each_row(const NetworkRows<Real>& operation) override {
    const auto run = [&](const auto& one) {
      in_pieces(one.out.rows, ceil_div(1 << 12, one.out.columns), [&](Range rows) {
        for (Index i = rows.first; i < rows.last; ++i) one(i, OneLane());
      });
    };
    std::visit(run, operation);
  }

  PolicyKernels& policies() override { return *policies_; }

 private:
  static constexpr auto blas_gemm = std::get<sizeof(Real) / 8>(std::pair(&cblas_sgemm, &cblas_dgemm));
  static constexpr auto blas_syrk = std::get<sizeof(Real) / 8>(std::pair(&cblas_ssyrk, &cblas_dsyrk));
  static constexpr auto blas_trsm = std::get<sizeof(Real) / 8>(std::pair(&cblas_strsm, &cblas_dtrsm));

  static CBLAS_TRANSPOSE form(In a) { return a.is_transposed ? CblasTrans : CblasNoTrans; }

  static void gemm_tile(In a, In b, Index depth, Out out, Range i, Range j, Real alpha, Real beta) {
    blas_gemm(CblasRowMajor, form(a), form(b), i.size(), j.size(), depth, alpha,
              a.is_transposed ? a.data + i.first : a[i.first], a.stride,
              b.is_transposed ? b[j.first] : b.data + j.first, b.stride, beta, out[i.first] + j.first,
              out.stride);
  }

  static void divide_tile(Out rows, In lower) {
    blas_trsm(CblasRowMajor, CblasRight, CblasLower, form(lower), CblasNonUnit, rows.rows, rows.columns, 1,
              lower.data, lower.stride, rows.data, rows.stride);
  }

  void potrf(Out matrix, int* status) override {
    *status = Lapack<Real>::potrf(matrix.data, matrix.rows, matrix.stride) ? 0 : 1;
  }

  void gemm(In a, In b, Index depth, Out out, Real alpha, Real beta) override {
    const Tiling down(out.rows);
    const Tiling across(out.columns);
    each_tile(down.count() * across.count(), out.size() * depth, [&](Index tile) {
      gemm_tile(a, b, depth, out, down[tile / across.count()], across[tile % across.count()], alpha, beta);
    });
  }

  void syrk(In a, Out out, Real alpha, Real beta) override {
    const Tiling side(out.rows);
    each_tile(side.count() * side.count(), out.size() * a.rows / 2, [&](Index tile) {
      const Range i = side[tile / side.count()];
      const Range j = side[tile % side.count()];
      if (j.first < i.first) gemm_tile(a.transposed(), a, a.rows, out, i, j, alpha, beta);
      if (j != i) return;
      blas_syrk(CblasRowMajor, CblasLower, CblasTrans, i.size(), a.rows, alpha, a.data + i.first, a.stride,
                beta, out[i.first] + i.first, out.stride);
    });
  }

  /// A few rows together, so that each cache line that is read down a column is used whole.
  void in_bands(const cells::Mirror<Real>& mirror) const {
    in_pieces(mirror.out.rows, 64, [&](Range rows) {
      for (Index first = rows.first; first < rows.last; first += 8) {
        for (Index j = first; j < mirror.out.columns; ++j) {
          for (Index i = first; i < std::min(first + 8, rows.last); ++i) mirror(i, j);
        }
      }
    });
  }

  template <class Body>
  void each_tile(Index tiles, Index multiplications, const Body& body) const {
    in_pieces(tiles, multiplications < (1 << 20) ? tiles : 1, [&](Range some) {
      for (Index tile = some.first; tile < some.last; ++tile) body(tile);
    });
  }

  template <class Body>
  void in_pieces(Index count, Index grain, const Body& body) const {
    parallel_for(threads_, count, grain, [&](Index first, Index last, int /*thread*/) {
      [[maybe_unused]] const FlushSubnormals flush;
      body(Range{first, last});
    });
  }

  int threads_;
  std::unique_ptr<PolicyKernels> policies_ = make_policy_kernels(threads_);
  Lapack<Real> lapack_;
  std::vector<double> partial_sums_;
};

}  // namespace

template <class Real>
std::unique_ptr<NetworkKernels<Real>> make_network_kernels(int threads) {
  return std::make_unique<CpuNetworkKernels<Real>>(threads);
}

template std::unique_ptr<NetworkKernels<float>> make_network_kernels(int);
template std::unique_ptr<NetworkKernels<double>> make_network_kernels(int);

}  // namespace infogeo::cpu
