// The metrics and divergences on the probability simplex, in batches.

#include "engine/geometry/detail/on_host.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/geometry/simplex/point.hpp"
#include "engine/io/errors.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/distributions.hpp"
#include "kernels/matrices.hpp"

namespace infogeo::geometry {
namespace {

/// A distance or divergence on the simplex: a function of each probability, then a sum over a pair's.
template <class Real>
class SimplexDivergence : public DistancesOnly<Real> {
  using Raise = RaiseWeights<Real>;

 public:
  SimplexDivergence(Device& device, Index states, const ManifoldSettings& settings)
      : width(states),
        kernels(device.matrices<Real>().distributions()),
        settings_(settings),
        sum_{states},
        totals_(device) {
    const Metric metric = *settings.metric_or_default();
    if (metric == Metric::fisher_rao) {
      sum_.finish = PairFinish::arc;
    } else if (metric == Metric::hellinger) {
      sum_ = {states, PairTerm::squared_gap, PairFinish::root, 0.5};
    } else if (metric == Metric::total_variation || metric == Metric::jensen_shannon) {
      form_ = Raise::plain;
      sum_ = {states, metric == Metric::total_variation ? PairTerm::absolute_gap : PairTerm::jensen_shannon,
              PairFinish::none, 0.5};
    } else if (metric == Metric::chi_squared) {
      use_alpha(-3, 2);
    } else {
      use_alpha(metric == Metric::kl ? -1 : settings.alpha.value_or(0), 1);
    }
  }

  ManifoldSizes sizes() const final {
    return {width, form_ == Raise::deformed ? 2 * width : width, width, width};
  }
  DistanceTraits traits() const override {
    return {.may_be_infinite = form_ == Raise::deformed, .are_cheap = true};
  }

  void prepare(const RawItems<Real>& points, Rows<Real> prepared) final {
    const Regularisation regularisation = points.regularise ? settings_.regularisation : Regularisation{};
    // A weight that underflowed would drop a term that a negative power makes large.
    const double least =
        power_ < 0 ? std::pow(double{std::numeric_limits<Real>::min()}, 1 / (1 - power_)) : 0;
    const JudgeWeights<Real> judge{points.rows,
                                   width,
                                   regularisation.ridge,
                                   regularisation.shrinkage,
                                   settings_.rows.normalise,
                                   least,
                                   points.statuses,
                                   totals_.resize(points.count).data};
    kernels.for_each_cell(points.count, judge);
    kernels.for_each_cell(points.count, Raise{judge, form_, power_, prepared});
  }

  std::string explain(std::span<const double> item, Status status, double /*epsilon*/,
                      bool /*is_regularised*/) const final {
    return explain_probabilities(item, status);
  }

  void distances(const Pairs<Real>& pairs, Real* out) final { kernels.sum_pairs(pairs, sum_, out); }

 protected:
  Index width;
  DistributionKernels<Real>& kernels;

 private:
  /// With a + b = 1, (1 - sum p^a q^b) / (a b) is the sum of p^a (p^b - q^b) / (a b). The point with the
  /// larger exponent gives the weights.
  void use_alpha(double alpha, double factor) {
    form_ = Raise::deformed;
    power_ = (1 - std::abs(alpha)) / 2;
    sum_.term = alpha <= 0 ? PairTerm::weighted_by_first : PairTerm::weighted_by_second;
    sum_.scale = static_cast<Real>(factor / (1 - power_));
  }

  ManifoldSettings settings_;
  typename Raise::Form form_ = Raise::root;
  double power_ = 0;
  PairSum<Real> sum_;
  Buffer<double> totals_;
};

/// The square roots x of a point lie on the unit sphere. A chart is twice their velocity, so the point's own
/// velocity is x times the chart.
Vector along_great_circle(const Vector& x, const Vector& chart) {
  const double angle = chart.norm() / 2;
  return angle == 0 ? x : Vector(std::cos(angle) * x + std::sin(angle) / (2 * angle) * chart);
}

Vector squares_of(const Vector& roots) { return roots.cwiseAbs2() / roots.squaredNorm(); }

/// NaN if it leaves the face that the point lies on.
Vector chart_of_velocity(const Vector& x, const Vector& velocity) {
  const Vector chart = velocity.binaryExpr(x, [](double v, double root) { return v == 0 ? 0 : v / root; });
  return chart - chart.dot(x) * x;
}

/// The Fisher metric on the simplex. Distances and charts are the device's work, and the rest the host's.
template <class Real>
class SimplexFisherRao final : public SimplexDivergence<Real> {
  using Base = SimplexDivergence<Real>;
  using In = Rows<const Real>;
  using Out = Rows<Real>;
  using Base::kernels;
  using Base::width;

 public:
  SimplexFisherRao(Runtime& runtime, Index states, const ManifoldSettings& settings)
      : Base(runtime.device(), states, settings),
        runtime_(runtime),
        chords_(runtime.device()),
        charts_(runtime.device()) {}

  DistanceTraits traits() const override {
    return {.are_cheap = true,
            .failure = fmt::format("leaves the simplex, or needs a velocity where a probability is 0\n{} "
                                   "moves points off the boundary.",
                                   key("ridge"))};
  }

  void judge_vectors(const RawItems<Real>& vectors) override {
    const HostRows<Real> rows = on_host(vectors.rows, vectors.count);
    std::vector<Status> statuses;
    for (Index i = 0; i < vectors.count; ++i) statuses.push_back(judge_velocity(rows[i], vectors.epsilon));
    runtime_.device().write(vectors.statuses, statuses.data(), statuses.size() * sizeof(Status));
  }

  void geodesic(Index count, In from, In to, Real time, Out out) override {
    const HostRows<Real> x = on_host(from, count);
    const HostRows<Real> steps = on_host(charts(count, from, to), count);
    compute_on_host(runtime_, count, out, [&](Index i) { return inside(x[i], time * steps[i]); });
  }

  void log(Index count, In base, In points, Out out) override {
    const HostRows<Real> x = on_host(base, count);
    const HostRows<Real> steps = on_host(charts(count, base, points), count);
    compute_on_host(runtime_, count, out, [&](Index i) -> Vector {
      if ((x[i].array() == 0 && steps[i].array() != 0).any()) return nan_vector(width);
      return x[i].cwiseProduct(steps[i]);
    });
  }

  void exp(Index count, In base, In vectors, Out out) override {
    const HostRows<Real> x = on_host(base, count);
    const HostRows<Real> velocities = on_host(vectors, count);
    compute_on_host(runtime_, count, out,
                    [&](Index i) { return inside(x[i], chart_of_velocity(x[i], velocities[i])); });
  }

  void transport(Index count, In from, In to, In vectors, Out out) override {
    const HostRows<Real> starts = on_host(from, count);
    const HostRows<Real> ends = on_host(to, count);
    const HostRows<Real> velocities = on_host(vectors, count);
    compute_on_host(runtime_, count, out, [&](Index i) -> Vector {
      const Vector x = starts[i];
      const Vector y = ends[i];
      const Vector chart = chart_of_velocity(x, velocities[i]);
      return y.cwiseProduct(chart - y.dot(chart) / (1 + x.dot(y)) * (x + y));
    });
  }

  typename Manifold<Real>::Coordinates coordinates_at(const Real* base) override {
    return [this, base](Index count, In points, Out out) { to_chart(count, {base, 0}, points, out); };
  }

  void to_chart(Index count, In base, In points, Out out) override {
    Real* squares = chords_.resize(2 * count).data;
    kernels.sum_pairs({base, points, count}, {width}, squares);
    kernels.for_each_cell(count, ArcOverSine<Real>{squares, squares + count});
    kernels.for_each_cell(count, SphereChart<Real>{base, points, width, squares, squares + count, out});
  }

  void from_chart(Index count, In base, In steps, Out out) override {
    const HostRows<Real> x = on_host(base, count);
    const HostRows<Real> given = on_host(steps, count);
    compute_on_host(runtime_, count, out,
                    [&](Index i) { return squares_of(along_great_circle(x[i], given[i])); });
  }

 private:
  /// NaN if the geodesic has crossed the boundary by more than rounding.
  Vector inside(const Vector& x, const Vector& chart) const {
    const Vector roots = along_great_circle(x, chart);
    constexpr double slack = sizeof(Real) == 4 ? 1e-5 : 1e-12;
    return roots.minCoeff() >= -slack && chart.norm() < 4 ? squares_of(roots.cwiseMax(0)) : nan_vector(width);
  }

  In charts(Index count, In base, In points) {
    const Out out{charts_.resize(count * width).data, width};
    to_chart(count, base, points, out);
    return out;
  }
  HostRows<Real> on_host(In rows, Index count) { return {runtime_.device(), rows, count, width}; }

  Runtime& runtime_;
  Buffer<Real> chords_;
  Buffer<Real> charts_;
};

}  // namespace

AnyManifold open_simplex(const ManifoldRequest& request) {
  const ArrayReader& example = request.example;
  const Index states = example.item_size();
  if (states < 2 || states > INT32_MAX)
    throw input_error("the rows of {} have {} entries, and those of a simplex have 2 to {}", example.name(),
                      states, INT32_MAX);
  if (request.settings.metric_or_default() == Metric::fisher_rao)
    return request.make<SimplexFisherRao>(request.runtime, states, request.settings);
  return request.make<SimplexDivergence>(request.runtime.device(), states, request.settings);
}

}  // namespace infogeo::geometry
