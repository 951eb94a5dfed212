
#include <cstring>

#include "engine/geometry/detail/on_host.hpp"
#include "engine/geometry/families/families.hpp"
#include "engine/geometry/manifold.hpp"
#include "engine/io/errors.hpp"
#include "kernels/distributions.hpp"

namespace infogeo::geometry {
namespace {

/// One kind of divergence between two members. NaN where it cannot be found.
class MemberDivergence {
 public:
  MemberDivergence(const Family& family, const DivergenceOptions& options)
      : family_(family), kind_(options.kind), alpha_(options.alpha), f_(options.f) {
    if (kind_ == DivergenceKind::kl || kind_ == DivergenceKind::bregman)
      alpha_ = kind_ == DivergenceKind::kl ? -1 : 1;
  }

  bool is_kl() const { return std::abs(alpha_) == 1; }
  bool is_reversed() const { return alpha_ == 1; }
  bool calls_user() const { return kind_ == DivergenceKind::f; }

  double operator()(const Vector& p, const Vector& q) const {
    if (is_kl()) return is_reversed() ? family_.kl(q, p) : family_.kl(p, q);
    if (kind_ == DivergenceKind::alpha)
      return -4 / (1 - alpha_ * alpha_) * std::expm1(family_.log_affinity(p, q, (1 - alpha_) / 2));
    if (kind_ == DivergenceKind::chi_squared) return std::expm1(family_.log_affinity(p, q, 2));
    if (kind_ == DivergenceKind::hellinger)
      return std::sqrt(std::abs(std::expm1(family_.log_affinity(p, q, 0.5))));
    if (kind_ == DivergenceKind::fisher_rao) return distance(p, q);
    // A user's f can grow so fast that the integral lies beyond both distributions, or is infinite.
    double largest = 0;
    double in_tails = 0;
    const std::optional<double> sum = family_.integral(p, q, [&](double log_p, double log_q) {
      const double value = term(log_p, log_q);
      double& most = std::max(log_p, log_q) < -60 ? in_tails : largest;
      most = std::max(most, std::abs(value));
      return value;
    });
    if (!sum)
      throw input_error(
          "{} needs an integral, which is only taken over outcomes of one dimension\nThe other kinds have "
          "closed forms.",
          key("kind", name_of(kind_)));
    return in_tails <= 1e-10 * largest + 1e-20 ? *sum : NAN;
  }

 private:
  double distance(const Vector& p, const Vector& q) const {
    if (const std::optional<double> known = family_.known_distance(p, q)) return *known;
    const Vector velocity = aim_geodesic(family_, 0, p, q);
    return std::sqrt(velocity.dot(times(family_.metric(p), velocity).col(0)));
  }

  double term(double log_p, double log_q) const {
    const double larger = std::exp(std::max(log_p, log_q));
    if (larger < 1e-300) return 0;
    const double gap = std::abs(log_p - log_q);
    if (kind_ == DivergenceKind::total_variation) return -larger * std::expm1(-gap) / 2;
    if (kind_ == DivergenceKind::jensen_shannon) {
      const double ratio = std::exp(-gap);
      return -larger * ((1 + ratio) * std::log1p(std::expm1(-gap) / 2) + (ratio > 0 ? ratio * gap : 0)) / 2;
    }
    // Where p or q vanishes, the ratio is a very large or small number, which stands for the limit.
    const double log_ratio = std::clamp(log_q - log_p, -600.0, 600.0);
    const double ratio = std::exp(log_ratio);
    const std::vector<double> value = f_({&ratio, 1});
    if (value.size() != 1) throw input_error("the function gave {} numbers for one ratio", value.size());
    const bool has_no_limit =
        std::isinf(value[0]) || (gap > 600 && std::abs(value[0]) / std::max(ratio, 1.0) > 100);
    if (has_no_limit && std::isinf(gap)) return HUGE_VAL;
    if (has_no_limit && larger > 1e-20) return NAN;
    if (has_no_limit) return 0;
    return (log_ratio > 0 ? larger / ratio : larger) * value[0];
  }

  const Family& family_;
  DivergenceKind kind_;
  double alpha_;
  UserFunction f_;
};

/// A prepared point is its KlTerms, which the device sums, or else the bytes of the point, for the host.
template <class Real>
class FamilyDivergence final : public DistancesOnly<Real> {
 public:
  FamilyDivergence(FamilyCoordinates coordinates, const MemberDivergence& divergence, Index raw,
                   Runtime& runtime)
      : coordinates_(std::move(coordinates)),
        divergence_(divergence),
        raw_(raw),
        runtime_(runtime),
        point_size_(
            coordinates_.family().from_source(Vector::Ones(coordinates_.family().dimension())).size()),
        terms_(divergence.is_kl() && coordinates_.family().has_sound_kl_terms() && sizeof(Real) == 8
                   ? coordinates_.family().dimension() + 1
                   : 0) {}

  bool uses_device() const { return terms_ > 0; }
  ManifoldSizes sizes() const override {
    return {raw_, uses_device() ? 2 * terms_ : point_size_ * Index{8 / sizeof(Real)}, raw_, raw_};
  }
  DistanceTraits traits() const override {
    return {.may_be_infinite = true,
            .are_cheap = uses_device(),
            .failure = "was not found: its integral or its geodesic did not converge"};
  }

  void prepare(const RawItems<Real>& points, Rows<Real> prepared) override {
    const HostRows<Real> rows(runtime_.device(), points.rows, points.count, raw_);
    std::vector<Status> statuses(points.count);
    Real all_ones;  // a NaN, also as half of a double
    std::memset(&all_ones, 0xFF, sizeof all_ones);
    std::vector<Real> values(points.count * prepared.stride, uses_device() ? 0 : all_ones);
    parallel_for(runtime_.threads(), points.count, 64, [&](Index first, Index last, int /*thread*/) {
      for (Index i = first; i < last; ++i) {
        try {
          const Vector all = prepared_form(coordinates_.read({rows[i], 0, points.epsilon}));
          std::memcpy(&values[i * prepared.stride], all.data(), all.size() * sizeof(double));
        } catch (const ItemFault& fault) {
          statuses[i] = fault.status;
        }
      }
    });
    runtime_.device().write(prepared.data, values.data(), values.size() * sizeof(Real));
    runtime_.device().write(points.statuses, statuses.data(), statuses.size() * sizeof(Status));
  }

  std::string explain(std::span<const double> item, Status /*status*/, double epsilon,
                      bool /*mend*/) const override {
    try {
      coordinates_.read({Vector::Map(item.data(), raw_), 0, epsilon});
    } catch (const ItemFault& fault) {
      return fault.explain();
    }
    return fmt::format("is out of range in f32\nUse {}.", key("precision", "f64"));
  }

  void distances(const Pairs<Real>& pairs, Real* out) override {
    if (uses_device()) {
      const PairTerm term =
          divergence_.is_reversed() ? PairTerm::weighted_by_second : PairTerm::weighted_by_first;
      return runtime_.device().template matrices<Real>().distributions().sum_pairs(pairs, {terms_, term},
                                                                                   out);
    }
    const Index columns = pairs.columns;
    const HostRows<double> a = points_of(pairs.a, columns == 0 ? pairs.count : pairs.count / columns);
    const HostRows<double> b = points_of(pairs.b, columns == 0 ? pairs.count : columns);
    const auto measure = [&](Index pair) {
      const Vector p = a[columns == 0 ? pair : pair / columns];
      const Vector q = b[columns == 0 ? pair : pair % columns];
      const double value = p.hasNaN() || q.hasNaN() ? 0 : divergence_(p, q);
      // A failure is nearer than any neighbour, so that a search cannot pass over it.
      return lone(value > -1e-6 ? std::max(value, 0.0) : -HUGE_VAL);
    };
    compute_on_host<Real>(runtime_, pairs.count, {out, 1}, measure, divergence_.calls_user());
  }

 private:
  Vector prepared_form(const Vector& point) const {
    if (!uses_device()) return point;
    const Family::KlTerms terms = coordinates_.family().kl_terms(point);
    return joined(terms.values, terms.weights);
  }
  HostRows<double> points_of(Rows<const Real> rows, Index count) const {
    return {runtime_.device(),
            {reinterpret_cast<const double*>(rows.data), rows.stride == 0 ? 0 : point_size_},
            count,
            point_size_};
  }

  FamilyCoordinates coordinates_;
  const MemberDivergence& divergence_;
  Index raw_;
  Runtime& runtime_;
  Index point_size_;
  Index terms_;
};

}  // namespace

ArrayResult compare_members(const FamilyCoordinates& coordinates, const DivergenceOptions& options,
                            const RowInputs& inputs, const Comparison& comparison, Runtime& runtime) {
  const MemberDivergence divergence(coordinates.family(), options);
  return in_precision(comparison.arrays, inputs.points, [&]<class Real>(Real) {
    FamilyDivergence<Real> measure(coordinates, divergence, inputs.points[0].array().item_size(), runtime);
    ArrayResult result = compare<Real>(comparison, inputs, measure, runtime);
    if (!measure.uses_device()) runtime.note_host_work();
    return result;
  });
}

}  // namespace infogeo::geometry
