#pragma once

#include "engine/geometry/spd/spd_manifold.hpp"

namespace infogeo::geometry {

/// The metric that makes the matrix logarithm an isometry (Arsigny, Fillard, Pennec and Ayache, 2007).
/// A prepared point A is log(A / 2^k), then the eigenvectors and eigenvalues of log A, then k.
template <class Real>
class LogEuclideanMetric final : public SpdManifold<Real> {
  using In = Rows<const Real>;
  using Out = Rows<Real>;
  using Weigh = WeighByEigenvalues<Real>;
  using SpdManifold<Real>::algebra;
  using SpdManifold<Real>::part;

 public:
  using SpdManifold<Real>::SpdManifold;

  void prepare(const RawItems<Real>& points, Out prepared) override {
    SymmetricInput<Real> matrices = this->input(points);
    const Out scaled = algebra.fresh();
    const Out k = part(prepared, 3);
    algebra.run(TakeScale<Real>{matrices.matrices, algebra.n(), scaled, k});
    matrices.matrices = scaled;
    algebra.kernels().decompose(matrices, {SpectralFunction::log},
                                {prepared, part(prepared, 1), part(prepared, 2)});
    algebra.run(AddLogScale<Real>{1, k, 0, k, part(prepared, 2), algebra.n(), 1});
  }

  void distances(const Pairs<Real>& pairs, Real* out) override {
    algebra.kernels().for_each_cell(pairs.count,
                                    LogarithmDistance<Real>{pairs, algebra.n(), 3 * algebra.size(), out});
  }

  void geodesic(Index count, In from, In to, Real time, Out out) override {
    algebra.start(count);
    exponential(mix(1 - time, from, time, to), out);
  }

  void log(Index count, In base, In points, Out out) override {
    algebra.start(count);
    derivative(Weigh::exp_derivative, base, mix(1, points, -1, base), out);
  }

  void exp(Index count, In base, In vectors, Out out) override {
    algebra.start(count);
    exponential(moved(base, derivative(Weigh::log_derivative, base, vectors)), out);
  }

  void transport(Index count, In from, In to, In vectors, Out out) override {
    algebra.start(count);
    derivative(Weigh::exp_derivative, to, derivative(Weigh::log_derivative, from, vectors), out);
  }

  void to_chart(Index count, In base, In points, Out out) override {
    algebra.start(count);
    mix(1, points, -1, base, out);
  }

  void from_chart(Index count, In base, In steps, Out out) override {
    algebra.start(count);
    exponential(moved(base, steps), out);
  }

 private:
  /// alpha log A + beta log B
  Out mix(Real alpha, In a, Real beta, In b, Out out = {}) {
    out = algebra.combine(alpha, a, beta, b, out);
    algebra.run(AddLogScale<Real>{alpha, part(a, 3), beta, part(b, 3), out, algebra.n(), algebra.n() + 1});
    return out;
  }
  Out moved(In base, In steps) { return algebra.combine(1, mix(1, base, 0, base), 1, steps); }

  void exponential(In logarithms, Out out) { algebra.decompose(logarithms, {SpectralFunction::exp}, {out}); }

  /// The derivative of the logarithm at the point, or of the exponential at its logarithm.
  Out derivative(typename Weigh::Kind kind, In point, In direction, Out out = {}) {
    const Out rotated = algebra.congruence(part(point, 1), direction);
    algebra.run(Weigh{rotated, algebra.n(), part(point, 2), kind});
    return algebra.congruence(algebra.transposed(part(point, 1)), rotated, out);
  }
};

}  // namespace infogeo::geometry
