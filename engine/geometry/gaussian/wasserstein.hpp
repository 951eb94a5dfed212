#pragma once

#include "engine/geometry/gaussian/base.hpp"
#include "engine/geometry/spd/wasserstein.hpp"

namespace infogeo::geometry {

/// The product of Bures and Wasserstein's metric on the covariances and Euclid's on the means. A prepared
/// point is its prepared covariance and then its mean.
template <class Real>
class GaussianWasserstein final : public GaussianDivergence<Real> {
  using Base = GaussianDivergence<Real>;
  using In = Rows<const Real>;
  using Out = Rows<Real>;
  using Base::algebra;
  using Base::d;
  using Base::kernels;

 public:
  GaussianWasserstein(Device& device, int order, Regularisation cure)
      : Base(device, order, cure), bures_(device, order, cure), gaps_(device) {}

  ManifoldSizes sizes() const override {
    ManifoldSizes all = Base::sizes();
    all.prepared = bures_.sizes().prepared + d;
    return all;
  }

  void prepare(const RawItems<Real>& points, Out prepared) override {
    bures_.prepare(this->covariances_of(points), prepared);
    kernels.for_each_cell(points.count, TakeMean<Real>{points.rows, d, points.statuses,
                                                       prepared.field(bures_.sizes().prepared)});
  }

  void distances(const Pairs<Real>& pairs, Real* out) override {
    bures_.distances(pairs, out);
    Real* gaps = gaps_.resize(pairs.count).data;
    kernels.sum_pairs({mean(pairs.a), mean(pairs.b), pairs.count, pairs.columns},
                      {d, PairTerm::squared_gap, PairFinish::root}, gaps);
    kernels.for_each_cell(pairs.count, Hypotenuse<Real>{gaps, out});
  }

  void geodesic(Index count, In from, In to, Real time, Out out) override {
    const Out covariances = begin(count);
    bures_.geodesic(count, from, to, time, covariances);
    join(count, covariances, mix(1 - time, mean(from), time, mean(to)), out);
  }

  void log(Index count, In base, In points, Out out) override {
    const Out covariances = begin(count);
    bures_.log(count, base, points, covariances);
    join(count, covariances, mix(1, mean(points), -1, mean(base)), out);
  }

  void exp(Index count, In base, In vectors, Out out) override {
    const Out covariances = begin(count);
    bures_.exp(count, base, this->covariances_of({vectors, count}).rows, covariances);
    join(count, covariances, mix(1, mean(base), 1, last_column(count, vectors)), out);
  }

  void transport(Index count, In from, In to, In vectors, Out out) override {
    const Out covariances = begin(count);
    bures_.transport(count, from, to, this->covariances_of({vectors, count}).rows, covariances);
    join(count, covariances, last_column(count, vectors), out);
  }

  typename Manifold<Real>::Coordinates coordinates_at(const Real* base) override {
    return [this, base, of_covariances = bures_.coordinates_at(base)](Index count, In points, Out out) {
      of_covariances(count, points, out);
      algebra.start(count);
      mix(1, mean(points), -1, mean({base, 0}), out.field(bures_.sizes().coordinates));
    };
  }

  void to_chart(Index count, In base, In points, Out out) override {
    bures_.to_chart(count, base, points, out);
    algebra.start(count);
    mix(1, mean(points), -1, mean(base), out.field(algebra.size()));
  }

  void from_chart(Index count, In base, In steps, Out out) override {
    const Out covariances = begin(count);
    bures_.from_chart(count, base, steps, covariances);
    join(count, covariances, mix(1, mean(base), 1, steps.field(algebra.size())), out);
  }

 private:
  In mean(In prepared) const { return prepared.field(bures_.sizes().prepared); }

  Out begin(Index count) {
    algebra.start(count);
    return algebra.fresh();
  }
  Out mix(Real alpha, In a, Real beta, In b, Out out = {}) {
    if (!out) out = algebra.fresh();
    algebra.run(Combine<Real>{alpha, a, beta, b, out, d});
    return out;
  }
  Out last_column(Index count, In vectors) {
    const Out out = algebra.fresh();
    kernels.for_each_cell(count, CopyBlock<Real>{vectors.field(d), d + 1, out, 1, d, 1});
    return out;
  }
  void join(Index count, In covariances, In means, Out out) {
    kernels.for_each_cell(count, CopyBlock<Real>{covariances, d, out, d + 1, d, d});
    kernels.for_each_cell(count, CopyBlock<Real>{means, 1, out.field(d), d + 1, d, 1});
  }

  WassersteinMetric<Real> bures_;
  Buffer<Real> gaps_;
};

}  // namespace infogeo::geometry
