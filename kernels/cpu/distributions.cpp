#include "kernels/cpu/distributions.hpp"

#include <vector>

#include "kernels/cpu/cells.hpp"

namespace infogeo::cpu {
namespace {

template <class Real>
class CpuDistributionKernels final : public DistributionKernels<Real> {
 public:
  explicit CpuDistributionKernels(int threads) : threads_(threads), solver_memory_(threads) {}

  void sum_pairs(const Pairs<Real>& pairs, const PairSum<Real>& sum, Real* out) override {
    const Index rows = pairs.count / std::max<Index>(pairs.columns, 1);
    // Each piece transposes its candidates, so it takes many rows; and short vectors need wide pieces.
    const Index tall = std::clamp<Index>(ceil_div(rows, threads_), 1, 256);
    const Index wide = widest_panel * std::clamp<Index>(64 / sum.width, 1, 8);
    const Index across = std::max<Index>(ceil_div(pairs.columns, wide), 1);
    parallel_for(threads_, ceil_div(rows, tall) * across, 1, [&](Index first, Index last, int /*thread*/) {
      for (Index piece = first; piece < last; ++piece) {
        const Index row = piece / across * tall;
        const Index column = piece % across * wide;
        sum_some_pairs(pairs, sum, {row, std::min(row + tall, rows)},
                       {column, std::min(column + wide, pairs.columns)}, out);
      }
    });
  }

  void sparse_gaps(Index candidates, const SparseGaps& gaps) override {
    for (Index panel = 0; panel * SparseGaps::panel < gaps.queries; ++panel) {
      parallel_for(threads_, candidates, 256, [&](Index first, Index last, int /*thread*/) {
        some_sparse_gaps(gaps, panel, {first, last});
      });
    }
  }

  void lift(const GaussianLift<Real>& lift) override {
    using Adjacent = std::integral_constant<int, 1>;
    const Index grain = ceil_div(256, lift.parts.d * lift.parts.d);
    parallel_for(threads_, lift.pairs.count, grain, [&](Index first, Index last, int thread) {
      solver_memory_[thread].resize(LiftSolver<Adjacent>::room(lift.parts.d));
      for (Index pair = first; pair < last; ++pair) lift(pair, solver_memory_[thread].data(), Adjacent());
    });
  }

  void for_each_cell(Index items, const DistributionCells<Real>& operation) override {
    std::visit([&](const auto& cell) { run_cells(threads_, items, cell); }, operation);
  }

 private:
  int threads_;
  std::vector<std::vector<double>> solver_memory_;
};

}  // namespace

template <class Real>
std::unique_ptr<DistributionKernels<Real>> make_distribution_kernels(int threads) {
  return std::make_unique<CpuDistributionKernels<Real>>(threads);
}

template std::unique_ptr<DistributionKernels<float>> make_distribution_kernels(int);
template std::unique_ptr<DistributionKernels<double>> make_distribution_kernels(int);

}  // namespace infogeo::cpu
