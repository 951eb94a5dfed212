#pragma once

#include <utility>

#include "engine/geometry/detail/on_host.hpp"
#include "engine/geometry/gaussian/base.hpp"
#include "engine/geometry/gaussian/geodesics.hpp"

namespace infogeo::geometry {

/// The Fisher metric on Gaussians (Skovgaard, 1984). Distances and logarithms are the device's work, and the
/// exponential and transport the host's.
template <class Real>
class GaussianFisherRao final : public GaussianDivergence<Real> {
  using Base = GaussianDivergence<Real>;
  using In = Rows<const Real>;
  using Out = Rows<Real>;
  using Base::algebra;
  using Base::d;
  using Base::kernels;
  using Base::parts;

 public:
  GaussianFisherRao(Runtime& runtime, int order, Regularisation cure)
      : Base(runtime.device(), order, cure),
        runtime_(runtime),
        piece_(
            ceil_div(runtime.device().is_host() ? Index{runtime.threads()} << 15 : 1 << 22, order * order)),
        residuals_(runtime.device(), std::vector<double>(piece_)),
        charts_(runtime.device()),
        gaps_(runtime.device()) {}

  DistanceTraits traits() const override {
    return {.are_cheap = d == 1,
            .failure =
                "did not converge, or overflows: geodesics longer than about 35 are beyond double precision"};
  }
  std::optional<double> residual() const override { return std::ranges::max(residuals_.to_host()); }

  void distances(const Pairs<Real>& pairs, Real* out) override {
    if (d > 1) return lift(pairs, out, {});
    kernels.sum_pairs(means_of(pairs), {2, PairTerm::squared_gap, PairFinish::half_plane, 0.5}, out);
  }

  void geodesic(Index count, In from, In to, Real time, Out out) override {
    step(count, from, charts(count, from, to), time, out);
  }

  void log(Index count, In base, In points, Out out) override {
    const HostRows<Real> frames = on_host(base, count);
    const HostRows<Real> steps(runtime_.device(), charts(count, base, points), count, out.stride);
    compute_on_host(runtime_, count, out,
                    [&](Index i) { return frame(frames[i]).from_standard(velocity(steps[i])).stored(); });
  }

  void exp(Index count, In base, In vectors, Out out) override {
    const HostRows<Real> frames = on_host(base, count);
    const HostRows<Real> given(runtime_.device(), vectors, count, out.stride);
    compute_on_host(runtime_, count, out, [&](Index i) {
      const GaussianFrame start = frame(frames[i]);
      return gaussian_exp(start, start.at_standard(Gaussian::from(given[i]))).stored();
    });
  }

  void transport(Index count, In from, In to, In vectors, Out out) override {
    const HostRows<Real> starts = on_host(from, count);
    const HostRows<Real> ends = on_host(to, count);
    const HostRows<Real> steps(runtime_.device(), charts(count, from, to), count, out.stride);
    const HostRows<Real> given(runtime_.device(), vectors, count, out.stride);
    compute_on_host(runtime_, count, out, [&](Index i) {
      return gaussian_transport(frame(starts[i]), frame(ends[i]), velocity(steps[i]),
                                Gaussian::from(given[i]))
          .stored();
    });
  }

  /// The chart, of whose matrix the upper triangle is kept.
  typename Manifold<Real>::Coordinates coordinates_at(const Real* base) override {
    return [this, base](Index count, In points, Out out) {
      const In steps = charts(count, {base, 0}, points);
      algebra.start(count);
      algebra.run(PackTriangle<Real>{steps, d, out});
      algebra.run(Gather<Real>{steps.field(algebra.size()), nullptr, out.field((algebra.size() + d) / 2), d});
    };
  }

  void to_chart(Index count, In base, In points, Out out) override {
    lift({base, points, count}, nullptr, out);
  }
  void from_chart(Index count, In base, In steps, Out out) override { step(count, base, steps, 1, out); }

 private:
  /// In pieces, since each pair needs room for its spectrum.
  void lift(const Pairs<Real>& pairs, Real* distances, Out out) {
    for (Index first = 0; first < pairs.count;) {
      const Pairs<Real> some = piece_of(pairs, first);
      const Index done = std::exchange(first, first + some.count);
      algebra.start(some.count);
      if (distances != nullptr && measure_concentric(some, distances + done)) continue;
      const Spectrum<Real> spectrum = algebra.fresh_spectrum();
      algebra.kernels().relate(some, d, spectrum, nullptr);
      kernels.lift({some, parts, spectrum.vectors, spectrum.values,
                    distances == nullptr ? nullptr : distances + done, out.from(done),
                    residuals_.view().data});
    }
  }

  /// Gaussians with one mean have their covariances' distance, which the lift leaves as it is. Returns
  /// whether that is all of them.
  bool measure_concentric(const Pairs<Real>& pairs, Real* distances) {
    kernels.sum_pairs(means_of(pairs), {d, PairTerm::absolute_gap}, gaps_.resize(pairs.count).data);
    const Index concentric = std::ranges::count(gaps_.to_host(), 0);
    if (concentric == 0) return false;
    algebra.kernels().relate(pairs, d, {}, distances);
    const Out each{distances, 1};
    algebra.run(Combine<Real>{M_SQRT1_2, each, 0, each, each, 1});
    return concentric == pairs.count;
  }

  Pairs<Real> means_of(const Pairs<Real>& pairs) const {
    return {pairs.a.field(parts.mean()), pairs.b.field(parts.mean()), pairs.count, pairs.columns};
  }

  Pairs<Real> piece_of(const Pairs<Real>& pairs, Index first) const {
    const Index columns = pairs.columns;
    if (columns == 0)
      return {pairs.a.from(first), pairs.b.from(first), std::min(piece_, pairs.count - first)};
    const In rows = pairs.a.from(first / columns);
    if (columns <= piece_)
      return {rows, pairs.b, std::min(piece_ / columns * columns, pairs.count - first), columns};
    return {{rows.data, 0}, pairs.b.from(first % columns), std::min(piece_, columns - first % columns)};
  }

  In charts(Index count, In base, In points) {
    const Index width = this->sizes().chart;
    const Out out{charts_.resize(count * width).data, width};
    to_chart(count, base, points, out);
    return out;
  }

  void step(Index count, In base, In steps, double time, Out out) {
    const HostRows<Real> frames = on_host(base, count);
    const HostRows<Real> given(runtime_.device(), steps, count, out.stride);
    compute_on_host(runtime_, count, out, [&](Index i) {
      return gaussian_exp(frame(frames[i]), velocity(time * given[i])).stored();
    });
  }

  HostRows<Real> on_host(In prepared, Index count) {
    return {runtime_.device(), prepared, count, parts.size()};
  }
  GaussianFrame frame(const Vector& prepared) const {
    const auto part = [&](Factored::Part which) {
      return unflat(prepared.segment(parts.factored(which), d * d), d);
    };
    return {prepared.segment(parts.mean(), d), part(Factored::lower), part(Factored::whitener)};
  }
  Gaussian velocity(const Vector& chart) const {
    return {chart.tail(d), std::numbers::sqrt2 * unflat(chart.head(d * d), d)};
  }

  Runtime& runtime_;
  Index piece_;
  Buffer<double> residuals_;
  Buffer<Real> charts_;
  Buffer<Real> gaps_;
};

}  // namespace infogeo::geometry
