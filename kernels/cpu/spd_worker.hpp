#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "kernels/core/parallel.hpp"
#include "kernels/core/range.hpp"
#include "kernels/cpu/matrices.hpp"
#include "kernels/dense/product.hpp"
#include "kernels/matrices/row_operations.hpp"
#include "kernels/spd.hpp"

namespace infogeo::cpu {

/// One thread's scratch, and its way of doing a range of the items of an SpdKernels call.
template <class Real>
class SpdWorker {
 public:
  virtual ~SpdWorker() = default;

  virtual void decompose(const SymmetricInput<Real>& input, SpectralFunction function,
                         const Spectrum<Real>& out, Range items) = 0;
  virtual void factor(const SymmetricInput<Real>& input, Rows<Real> factored, Range items) = 0;
  virtual void relate(const Pairs<Real>& pairs, int n, const Spectrum<Real>& out, Real* distances,
                      Range items) = 0;
  virtual void align(const Pairs<Real>& pairs, int n, Rows<Real> rotations, Real* distances, Range items) = 0;
  virtual void multiply(const Product<Real>& product, Range items) = 0;
};

/// A matrix in each lane of the SIMD level now chosen, four vectors at a time if `wide`, or else one.
/// It multiplies square matrices only.
template <class Real>
std::unique_ptr<SpdWorker<Real>> make_lane_worker(bool wide);

/// A matrix at a time.
template <class Real>
std::unique_ptr<SpdWorker<Real>> make_lapack_worker();

/// A worker of each kind for each thread.
template <class Real>
class SpdWorkers {
 public:
  explicit SpdWorkers(int threads) : threads_(threads) {
    for (int thread = 0; thread < threads; ++thread)
      workers_.push_back(
          {make_lane_worker<Real>(true), make_lane_worker<Real>(false), make_lapack_worker<Real>()});
  }

  /// Shares `count` matrices of n x n among the threads, and calls `work(worker, items)` on each piece.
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

 private:
  int threads_;
  std::vector<std::array<std::unique_ptr<SpdWorker<Real>>, 3>> workers_;
};

}  // namespace infogeo::cpu
