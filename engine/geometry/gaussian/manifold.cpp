// The metrics on Gaussians, in batches: Kullback-Leibler, Wasserstein and Fisher-Rao.

#include <utility>

#include "engine/geometry/detail/on_host.hpp"
#include "engine/geometry/gaussian/geodesics.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/geometry/spd/wasserstein.hpp"
#include "engine/io/errors.hpp"
#include "kernels/distributions.hpp"

namespace infogeo::geometry {
namespace {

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
        regularisation_(regularisation),
        covariances_(device) {}

  /// A chart is a d x d matrix and then a vector.
  ManifoldSizes sizes() const override {
    return {algebra.size() + d, parts.size(), algebra.size() + d, (algebra.size() + 3 * d) / 2};
  }

  void prepare(const RawItems<Real>& points, Out prepared) override {
    algebra.kernels().factor(algebra.input(covariances_of(points), regularisation_), prepared);
    const In sigmas = d == 1 ? In(prepared.field(parts.factored(Factored::lower))) : In{};
    kernels.for_each_cell(
        points.count, TakeMean<Real>{points.rows, d, points.statuses, prepared.field(parts.mean()), sigmas});
  }

  void judge_vectors(const RawItems<Real>& vectors) final {
    const SymmetricInput<Real> matrices = algebra.input(covariances_of(vectors), {}, false);
    algebra.run(CheckSymmetric<Real>{matrices});
    kernels.for_each_cell(vectors.count, TakeMean<Real>{vectors.rows, d, vectors.statuses});
  }

  std::string explain(std::span<const double> item, Status status, double epsilon,
                      bool is_regularised) const final {
    return explain_gaussian(item, status, epsilon,
                            is_regularised ? std::optional(regularisation_) : std::nullopt);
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
  Regularisation regularisation_;
  Buffer<Real> covariances_;
};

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
  GaussianWasserstein(Device& device, int order, Regularisation regularisation)
      : Base(device, order, regularisation), bures_(device, order, regularisation), gaps_(device) {}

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
  GaussianFisherRao(Runtime& runtime, int order, Regularisation regularisation)
      : Base(runtime.device(), order, regularisation),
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

}  // namespace

AnyManifold open_gaussians(const ManifoldRequest& request) {
  const ArrayReader& example = request.example;
  const int d = gaussian_order(example);
  Device& device = request.runtime.device();
  const std::optional<Metric> metric = request.settings.metric;
  const Regularisation regularisation = request.settings.regularisation;
  if (metric == Metric::kl) return request.make<GaussianDivergence>(device, d, regularisation);
  if (metric == Metric::wasserstein) return request.make<GaussianWasserstein>(device, d, regularisation);
  constexpr int most_for_a_gpus_thread = 64;
  if (d > most_for_a_gpus_thread && !device.is_host())
    throw input_error("{} has Gaussians of {} dimensions, and a GPU finds geodesics in up to {}\nUse {}.",
                      example.name(), d, most_for_a_gpus_thread, key("device", "cpu"));
  return request.make<GaussianFisherRao>(request.runtime, d, regularisation);
}

}  // namespace infogeo::geometry
