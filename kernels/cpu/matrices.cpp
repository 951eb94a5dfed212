#include "kernels/cpu/matrices.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "kernels/cpu/cells.hpp"
#include "kernels/cpu/distributions.hpp"
#include "kernels/cpu/shapes.hpp"
#include "kernels/cpu/spd_worker.hpp"

namespace infogeo::cpu {
namespace {

template <class Real>
class CpuMatrixKernels final : public MatrixKernels<Real> {
 public:
  explicit CpuMatrixKernels(int threads) : threads_(threads) {
    for (int thread = 0; thread < threads; ++thread)
      workers_.push_back(
          {make_lane_worker<Real>(true), make_lane_worker<Real>(false), make_lapack_worker<Real>()});
  }

  void decompose(const SymmetricInput<Real>& input, SpectralFunction function,
                 const Spectrum<Real>& out) override {
    spread(input.count, input.n,
           [&](Worker& worker, Range items) { worker.decompose(input, function, out, items); });
  }
  void factor(const SymmetricInput<Real>& input, Rows<Real> factored) override {
    spread(input.count, input.n, [&](Worker& worker, Range items) { worker.factor(input, factored, items); });
  }
  void relate(const Pairs<Real>& pairs, int n, const Spectrum<Real>& out, Real* distances) override {
    spread(pairs.count, n,
           [&](Worker& worker, Range items) { worker.relate(pairs, n, out, distances, items); });
  }
  void align(const Pairs<Real>& pairs, int n, Rows<Real> rotations, Real* distances) override {
    spread(pairs.count, n,
           [&](Worker& worker, Range items) { worker.align(pairs, n, rotations, distances, items); });
  }

  void multiply(Index count, const Product<Real>& product) override {
    // BLAS is ahead as soon as its call costs little beside the product.
    const bool in_lanes = product.rows <= 8 && product.width == product.rows && product.depth == product.rows;
    spread(count, in_lanes ? product.rows : largest_in_lanes + 1,
           [&](Worker& worker, Range items) { worker.multiply(product, items); });
  }

  void for_each_cell(Index count, const CellOperation<Real>& operation) override {
    std::visit([&](const auto& cell) { run_cells(threads_, count, cell); }, operation);
  }

  DistributionKernels<Real>& distributions() override { return *distributions_; }
  ShapeKernels<Real>& shapes() override { return *shapes_; }

 private:
  using Worker = SpdWorker<Real>;

  template <class Work>
  void spread(Index count, int n, const Work& work) {
    const int kind = (n > largest_in_wide_packs ? 1 : 0) + (n > largest_in_lanes ? 1 : 0);
    // Whole packs at any SIMD level, and several of them, so that the hard items of a piece fill packs too.
    const Index pack = std::array{256 / sizeof(Real), 64 / sizeof(Real), std::size_t{1}}[kind];
    const Index grain = pack * std::clamp<Index>(count / (pack * 8 * threads_), 1, 16);
    const auto piece = [&](Index first, Index last, int thread) {
      // A wide pack that is mostly empty is slower than narrow ones, which give the same bits.
      const Index rest = kind == 0 && (last - first) % pack <= pack / 4 ? (last - first) % pack : 0;
      if (first < last - rest) work(*workers_[thread][kind], Range{first, last - rest});
      if (rest > 0) work(*workers_[thread][1], Range{last - rest, last});
    };
    parallel_for(threads_, count, grain, std::cref(piece));  // a copy would be allocated
  }

  int threads_;
  std::vector<std::array<std::unique_ptr<Worker>, 3>> workers_;
  std::unique_ptr<DistributionKernels<Real>> distributions_ = make_distribution_kernels<Real>(threads_);
  std::unique_ptr<ShapeKernels<Real>> shapes_ = make_shape_kernels<Real>(threads_);
};

}  // namespace

template <class Real>
std::unique_ptr<MatrixKernels<Real>> make_matrix_kernels(int threads) {
  return std::make_unique<CpuMatrixKernels<Real>>(threads);
}

template std::unique_ptr<MatrixKernels<float>> make_matrix_kernels(int);
template std::unique_ptr<MatrixKernels<double>> make_matrix_kernels(int);

}  // namespace infogeo::cpu
