#pragma once

#include "engine/geometry/detail/distances_only.hpp"
#include "engine/geometry/gaussian/point.hpp"
#include "engine/geometry/spd/algebra.hpp"
#include "kernels/distributions.hpp"

namespace infogeo::geometry {

/// What the metrics on Gaussians share. As it stands, it is the Kullback-Leibler divergence.
template <class Real>
class GaussianDivergence : public DistancesOnly<Real> {
 public:
  using In = Rows<const Real>;
  using Out = Rows<Real>;

  GaussianDivergence(Device& device, int order, Regularisation regularisation)
      : d(order),
        parts{order},
        algebra(device, order),
        kernels(device.matrices<Real>().distributions()),
        cure_(regularisation),
        covariances_(device) {}

  /// A chart is a d x d matrix and then a vector.
  ManifoldSizes sizes() const override {
    return {algebra.size() + d, parts.size(), algebra.size() + d, (algebra.size() + 3 * d) / 2};
  }

  void prepare(const RawItems<Real>& points, Out prepared) override {
    algebra.kernels().factor(algebra.input(covariances_of(points), cure_), prepared);
    const In sigmas = d == 1 ? In(prepared.field(parts.factored(Factored::lower))) : In{};
    kernels.for_each_cell(
        points.count, TakeMean<Real>{points.rows, d, points.statuses, prepared.field(parts.mean()), sigmas});
  }

  void judge_vectors(const RawItems<Real>& vectors) final {
    const SymmetricInput<Real> matrices = algebra.input(covariances_of(vectors), {}, false);
    algebra.run(CheckSymmetric<Real>{matrices});
    kernels.for_each_cell(vectors.count, TakeMean<Real>{vectors.rows, d, vectors.statuses});
  }

  std::string explain(std::span<const double> item, Status status, double epsilon, bool mend) const final {
    return explain_gaussian(item, status, epsilon, mend ? std::optional(cure_) : std::nullopt);
  }

  void distances(const Pairs<Real>& pairs, Real* out) override {
    kernels.for_each_cell(pairs.count, GaussianKl<Real>{pairs, parts, out});
  }

 protected:
  /// Valid until the next call.
  RawItems<Real> covariances_of(RawItems<Real> items) {
    const Out out{covariances_.resize(items.count * algebra.size()).data, algebra.size()};
    kernels.for_each_cell(items.count, CopyBlock<Real>{items.rows, d + 1, out, d, d, d});
    items.rows = out;
    return items;
  }

  int d;
  GaussianParts parts;
  Algebra<Real> algebra;
  DistributionKernels<Real>& kernels;

 private:
  Regularisation cure_;
  Buffer<Real> covariances_;
};

}  // namespace infogeo::geometry
