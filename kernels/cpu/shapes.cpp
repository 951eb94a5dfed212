#include "kernels/cpu/shapes.hpp"

#include <vector>

#include "kernels/cpu/cells.hpp"
#include "kernels/matrices/spd_rules.hpp"

namespace infogeo::cpu {
namespace {

struct WarpingThread : Alone, WarpRows {};

template <class Real>
class CpuShapeKernels final : public ShapeKernels<Real> {
 public:
  explicit CpuShapeKernels(int threads) : threads_(threads), scratch_(threads) {}

  void finish_angles(const SphereAngle<Real>& angles) override {
    run_cells(threads_, angles.pairs.count, angles);
  }

  void for_each_pair(const FrameOperation<Real>& operation) override {
    std::visit([this](const auto& chosen) { this->run_pairs(chosen); }, operation);
  }

  void match(const ElasticPairs<Real>& curves) override {
    const WarpingThread team{{}, warp_rows()};
    parallel_for(threads_, curves.pairs.count, 1, [&](Index first, Index last, int thread) {
      Scratch& scratch = scratch_[thread];
      scratch.doubles.resize(curves.doubles());
      scratch.floats.resize(curves.floats());
      scratch.integers.resize(curves.integers());
      ElasticMatcher matcher(curves, team, scratch.doubles.data(), scratch.floats.data(),
                             scratch.integers.data());
      for (Index pair = first; pair < last; ++pair) matcher.match(pair);
    });
  }

 private:
  struct Scratch {
    std::vector<double> doubles;
    std::vector<float> floats;
    std::vector<int> integers;
  };

  template <class Operation>
  void run_pairs(const Operation& operation) {
    const Index count = operation.frames.pairs.count;
    parallel_for(threads_, count, std::max<Index>(count / (8 * threads_), 1),
                 [&](Index first, Index last, int thread) {
                   const Operation mine = operation;  // a copy, which the results cannot alias
                   std::vector<double>& scratch = scratch_[thread].doubles;
                   scratch.resize(mine.frames.room() + 16);  // with a cache line to spare
                   for (Index pair = first; pair < last; ++pair) mine(pair, {scratch.data(), mine.frames.k});
                 });
  }

  int threads_;
  std::vector<Scratch> scratch_;
};

}  // namespace

template <class Real>
std::unique_ptr<ShapeKernels<Real>> make_shape_kernels(int threads) {
  return std::make_unique<CpuShapeKernels<Real>>(threads);
}

template std::unique_ptr<ShapeKernels<float>> make_shape_kernels(int);
template std::unique_ptr<ShapeKernels<double>> make_shape_kernels(int);

}  // namespace infogeo::cpu
