// Probability densities and warps of an interval. Both are prepared as unit vectors of square roots. A
// distance is twice their angle for densities, and the angle for warps.

#include <fmt/format.h>

#include "engine/geometry/shapes/catalogue.hpp"
#include "engine/geometry/shapes/sphere.hpp"

namespace infogeo::geometry {
namespace {

/// Samples of a function that stand, linearly, for masses with a sum of 1. Their roots lie on the sphere.
class RootRules : public PointRules {
 public:
  RootRules(RuleSettings given, Index masses, double scale)
      : settings(std::move(given)),
        span(settings.manifold.shapes.span.value_or(1)),
        masses_(masses),
        scale_(scale) {}

  ManifoldSizes sizes() const final { return {settings.shape[0], masses_, masses_, masses_}; }

  Vector prepare(const Operand& point) const final {
    const Vector masses = masses_of(point.finite());
    check(point, masses);
    return (masses / masses.sum()).cwiseSqrt();
  }

  Vector log(const Vector& x, const Vector& y, bool /*strict*/) const final {
    return scale_ * log_on_sphere(x, y);
  }

  Vector exp(const Vector& x, const Vector& chart, bool strict) const final {
    const Vector roots = exp_on_sphere(x, chart / scale_);
    if (strict && (!settings.is_rounding(-roots.minCoeff() / 64) || chart.norm() > 2 * scale_))
      no_result("leaves the manifold: on the way a density or a slope reaches 0");
    return samples_of(roots.cwiseAbs2() / roots.squaredNorm());
  }

  Vector transport(const Vector& x, const Vector& y, const Vector& chart) const final {
    return transport_on_sphere(x, log_on_sphere(x, y), chart);
  }

  Vector velocity_of(const Vector& x, const Vector& chart) const final {
    if ((x.array() == 0 && chart.array() != 0).any()) no_velocity();
    return samples_of(2 / scale_ * x.cwiseProduct(chart));
  }

  Vector chart_of(const Vector& x, const Vector& velocity) const final {
    const Vector change = masses_of(velocity);
    if ((x.array() == 0 && change.array() != 0).any()) no_velocity();
    const Vector chart = (x.array() == 0).select(0, scale_ / 2 * change.cwiseQuotient(x));
    require_tangent(std::abs(x.dot(chart)), chart,
                    "The velocity of a density has an integral of 0, and that of a warp is 0 at both ends.");
    return without_part_along(x, chart);
  }

 protected:
  virtual Vector masses_of(const Vector& samples) const = 0;
  virtual Vector samples_of(const Vector& masses) const = 0;
  virtual void check(const Operand& point, const Vector& masses) const = 0;

  RuleSettings settings;
  double span;

 private:
  [[noreturn]] static void no_velocity() {
    no_result(
        "needs a velocity where a density or a slope is 0\n'manifold tangent' and 'geodesic' need none.");
  }

  Index masses_;
  double scale_;
};

/// The masses are those of the trapezoid rule.
class DensityRules final : public RootRules {
 public:
  explicit DensityRules(const RuleSettings& given)
      : RootRules(given, given.shape[0], 2),
        weights_(Vector::Constant(given.shape[0], span / static_cast<double>(given.shape[0] - 1))) {
    weights_[0] /= 2;
    weights_[weights_.size() - 1] /= 2;
  }

 private:
  Vector masses_of(const Vector& samples) const override { return samples.cwiseProduct(weights_); }
  Vector samples_of(const Vector& masses) const override { return masses.cwiseQuotient(weights_); }

  void check(const Operand& point, const Vector& masses) const override {
    Index least = 0;
    if (point.values.minCoeff(&least) < 0)
      point.refuse(Status::not_positive,
                   fmt::format("is no density: its value {} is {}", least, point.values[least]));
    const double integral = masses.sum();
    if (!std::isnormal(integral))
      point.refuse(Status::unnormalised, fmt::format("has the integral {}", integral));
    if (!settings.manifold.rows.normalise &&
        std::abs(integral - 1) > 0.01)  // the rule's own error may be large
      point.refuse(Status::unnormalised, fmt::format("has the integral {:.6g} over an interval of length {}, "
                                                     "not 1\nGive the length with {}, or use {}.",
                                                     integral, span, key("span"), key("normalise")));
  }

  Vector weights_;
};

class WarpRules final : public RootRules {
 public:
  explicit WarpRules(const RuleSettings& given) : RootRules(given, given.shape[0] - 1, 1) {}

 private:
  Vector masses_of(const Vector& samples) const override {
    return (samples.tail(samples.size() - 1) - samples.head(samples.size() - 1)) / span;
  }
  Vector samples_of(const Vector& masses) const override {
    Vector samples = Vector::Zero(masses.size() + 1);
    for (Index j = 0; j < masses.size(); ++j) samples[j + 1] = samples[j] + span * masses[j];
    return samples;
  }

  void check(const Operand& point, const Vector& masses) const override {
    const Vector& v = point.values;
    Index least = 0;
    if (masses.minCoeff(&least) < 0)
      point.refuse(Status::not_positive, fmt::format("is no warp: it falls from {} to {} after its value {}",
                                                     v[least], v[least + 1], least));
    if (!std::isnormal(masses.sum())) point.refuse(Status::not_positive, "is no warp: it does not rise");
    const double end = v[v.size() - 1];
    if (!settings.manifold.rows.normalise &&
        std::abs(v[0]) + std::abs(end - span) > manifold_tolerance * span)
      point.refuse(
          Status::unnormalised,
          fmt::format("runs from {:.6g} to {:.6g}, not from 0 to {}\nGive its end with {}, or use {}.", v[0],
                      end, span, key("span"), key("normalise")));
  }
};

}  // namespace

AnyManifold open_densities(const ManifoldRequest& request) {
  const auto settings = RuleSettings::of(request);
  settings.require(settings.shape[0] >= 2, "2 samples or more");
  return spherical_manifold(std::make_unique<DensityRules>(settings), 2, request);
}

AnyManifold open_warps(const ManifoldRequest& request) {
  const auto settings = RuleSettings::of(request);
  settings.require(settings.shape[0] >= 3, "3 samples or more");
  return spherical_manifold(std::make_unique<WarpRules>(settings), 1, request);
}

}  // namespace infogeo::geometry
