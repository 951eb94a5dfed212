#include "kernels/cpu/matrices.hpp"

#include "kernels/cpu/cells.hpp"
#include "kernels/cpu/distributions.hpp"
#include "kernels/cpu/shapes.hpp"
#include "kernels/cpu/spd_worker.hpp"

namespace infogeo::cpu {
namespace {

template <class Real>
class CpuMatrixKernels final : public MatrixKernels<Real> {
 public:
  CpuMatrixKernels(Device& device, int threads) : MatrixKernels<Real>(device), threads_(threads) {}

  void decompose(const SymmetricInput<Real>& input, SpectralFunction function,
                 const Spectrum<Real>& out) override {
    workers_.spread(input.count, input.n,
                    [&](Worker& worker, Range items) { worker.decompose(input, function, out, items); });
  }
  void factor(const SymmetricInput<Real>& input, Rows<Real> factored) override {
    workers_.spread(input.count, input.n,
                    [&](Worker& worker, Range items) { worker.factor(input, factored, items); });
  }
  void relate(const Pairs<Real>& pairs, int n, const Spectrum<Real>& out, Real* distances) override {
    workers_.spread(pairs.count, n,
                    [&](Worker& worker, Range items) { worker.relate(pairs, n, out, distances, items); });
  }
  void align(const Pairs<Real>& pairs, int n, Rows<Real> rotations, Real* distances) override {
    workers_.spread(pairs.count, n, [&](Worker& worker, Range items) {
      worker.align(pairs, n, rotations, distances, items);
    });
  }

  void for_each_cell(Index count, const CellOperation<Real>& operation) override {
    std::visit([&](const auto& cell) { run_cells(threads_, count, cell); }, operation);
  }

  DistributionKernels<Real>& distributions() override { return *distributions_; }
  ShapeKernels<Real>& shapes() override { return *shapes_; }

 private:
  using Worker = SpdWorker<Real>;

  int threads_;
  SpdWorkers<Real> workers_{threads_};
  std::unique_ptr<DistributionKernels<Real>> distributions_ = make_distribution_kernels<Real>(threads_);
  std::unique_ptr<ShapeKernels<Real>> shapes_ = make_shape_kernels<Real>(threads_);
};

}  // namespace

template <class Real>
std::unique_ptr<MatrixKernels<Real>> make_matrix_kernels(Device& device, int threads) {
  return std::make_unique<CpuMatrixKernels<Real>>(device, threads);
}

template std::unique_ptr<MatrixKernels<float>> make_matrix_kernels(Device&, int);
template std::unique_ptr<MatrixKernels<double>> make_matrix_kernels(Device&, int);

}  // namespace infogeo::cpu
