#pragma once

#include <numbers>

#include "engine/geometry/spd/spd_manifold.hpp"

namespace infogeo::geometry {

/// The Bures-Wasserstein metric (Bhatia, Jain and Lim, 2019): the Euclidean one on the X with X^T X = A, up
/// to rotation. A geodesic is the straight line from X to the Y of its end that is nearest to X. A prepared
/// point A = U^T diag(lambda) U is X = diag(lambda)^(1/2) U, then U, then lambda.
template <class Real>
class WassersteinMetric final : public SpdManifold<Real> {
  using In = Rows<const Real>;
  using Out = Rows<Real>;
  using SpdManifold<Real>::algebra;
  using SpdManifold<Real>::part;

 public:
  using SpdManifold<Real>::SpdManifold;

  void prepare(const RawItems<Real>& points, Out prepared) override {
    algebra.kernels().decompose(this->input(points), itself, {{}, part(prepared, 1), part(prepared, 2)});
    scale_rows(algebra.copy(part(prepared, 1), prepared), prepared, 0.5);
  }

  void distances(const Pairs<Real>& pairs, Real* out) override {
    algebra.kernels().align(pairs, algebra.n(), {}, out);
  }

  /// Beyond its ends it is S A S for S = (1 - t) I + t T, and leaves the manifold unless S is positive.
  void geodesic(Index count, In from, In to, Real time, Out out) override {
    if (time < 0 || time > 1) {
      transport_map(count, from, to, out);
      const Out stretch = algebra.fresh();
      algebra.decompose(algebra.combine(1 - time, algebra.identity(), time, out), itself, {stretch});
      algebra.gram(algebra.product(from, stretch), out);
      return;
    }
    algebra.start(count);
    algebra.gram(algebra.combine(1 - time, from, time, aligned(count, from, to)), out);
  }

  void log(Index count, In base, In points, Out out) override {
    algebra.start(count);
    project(base, algebra.combine(1, aligned(count, base, points), -1, base), out);
  }

  /// (I + S) A (I + S), with S A + A S = V. Unless I + S is positive, the geodesic has left the manifold.
  void exp(Index count, In base, In vectors, Out out) override {
    algebra.start(count);
    const Out stretch = algebra.fresh();
    algebra.decompose(algebra.combine(1, algebra.identity(), 1, rotated_stretch(base, vectors)), itself,
                      {stretch});
    algebra.gram(algebra.product(scale_rows(stretch, base, 0.5), part(base, 1)), out);
  }

  /// It has no closed form. The vector's lift H follows H' = K Z along Z = X + t (Y - X), where the skew K
  /// solves K Z Z^T + Z Z^T K = Z' H^T - H Z'^T (Thanwerdas and Pennec, 2023), by the classical Runge-Kutta
  /// method. An ill-conditioned end turns H within a short time, so the steps crowd towards both ends.
  void transport(Index count, In from, In to, In vectors, Out out) override {
    algebra.start(count);
    const Out end = aligned(count, from, to);
    const Out velocity = algebra.combine(1, end, -1, from);
    const Out lift = algebra.product(scale_rows(rotated_stretch(from, vectors), from, 0.5), part(from, 1));
    const Out z = algebra.fresh();
    const Spectrum<Real> spectrum = algebra.fresh_spectrum();
    double pace = 0;  // dt / du
    const auto move_to = [&](double u) {
      const double time = 1 / (1 + std::exp(-std::numbers::pi * std::sinh(u)));
      pace = std::numbers::pi * std::cosh(u) * time * (1 - time);
      algebra.combine(static_cast<Real>(1 - time), from, static_cast<Real>(time), end, z);
      algebra.briefly(
          [&] { algebra.decompose(algebra.product(z, algebra.transposed(z)), itself, spectrum); });
    };

    constexpr int steps = 192;
    constexpr double reach = 2.8;
    constexpr double width = 2 * reach / steps;
    const Out trial = algebra.copy(lift);
    const Out next = algebra.copy(lift);
    // Adds the slope at `trial` to `next`, and sets the next trial.
    const auto stage = [&](double share, double ahead) {
      algebra.briefly([&] {
        const Out slope = turn(spectrum, z, velocity, trial);
        algebra.combine(1, next, static_cast<Real>(share * width * pace), slope, next);
        algebra.combine(1, lift, static_cast<Real>(ahead * width * pace), slope, trial);
      });
    };
    move_to(-reach);
    for (int step = 0; step < steps; ++step) {
      stage(1.0 / 6, 0.5);
      move_to(-reach + (step + 0.5) * width);
      stage(1.0 / 3, 0.5);
      stage(1.0 / 3, 1);
      move_to(-reach + (step + 1) * width);
      stage(1.0 / 6, 0);
      algebra.copy(algebra.copy(next, lift), trial);
    }
    project(end, lift, out);
  }

  /// The optimal-transport map from N(0, A) to N(0, B): the symmetric T with T A T = B, which is X^-1 Y.
  void transport_map(Index count, In from, In to, Out out) {
    algebra.start(count);
    const Out scaled = scale_rows(aligned(count, from, to), from, -0.5);
    algebra.symmetrise(algebra.product(algebra.transposed(part(from, 1)), scaled), out);
  }

  void to_chart(Index count, In base, In points, Out out) override {
    algebra.start(count);
    algebra.combine(1, aligned(count, base, points), -1, base, out);
  }

  void from_chart(Index count, In base, In steps, Out out) override {
    algebra.start(count);
    algebra.gram(algebra.combine(1, base, 1, steps), out);
  }

 private:
  /// Unlike the identity, it refuses what is not positive, and keeps small eigenvalues accurate.
  static constexpr SpectralFunction itself{SpectralFunction::power, 1};

  Out scale_rows(Out matrices, In point, Real exponent) {
    algebra.run(ScaleVectors<Real>{matrices, algebra.n(), part(point, 2), exponent, false});
    return matrices;
  }

  /// The Y of `to` that is nearest to the X of `from`.
  Out aligned(Index count, In from, In to) {
    const Out rotations = algebra.fresh();
    algebra.kernels().align({from, to, count}, algebra.n(), rotations, nullptr);
    return algebra.product(rotations, to);
  }

  /// The tangent vector at X^T X whose lift is H.
  void project(In x, In lift, Out out) {
    algebra.symmetrise(algebra.product(algebra.transposed(x), lift), out, 1);
  }

  Out divide_by_sums(Out matrices, In values) {
    algebra.run(WeighByEigenvalues<Real>{matrices, algebra.n(), values, WeighByEigenvalues<Real>::lyapunov});
    return matrices;
  }

  /// U S U^T
  Out rotated_stretch(In point, In vectors) {
    return divide_by_sums(algebra.congruence(part(point, 1), vectors), part(point, 2));
  }

  /// K Z, given the spectrum of Z Z^T.
  Out turn(const Spectrum<Real>& spectrum, In z, In velocity, In lift) {
    const In u = spectrum.vectors;
    const Out half =
        algebra.product(algebra.product(u, velocity), algebra.transposed(algebra.product(u, lift)));
    const Out rotated = divide_by_sums(algebra.symmetrise(half, {}, 1, -1), spectrum.values);
    return algebra.product(algebra.transposed(u), algebra.product(rotated, algebra.product(u, z)));
  }
};

}  // namespace infogeo::geometry
