#include "engine/geometry/shapes/sphere.hpp"

#include <fmt/format.h>

#include "engine/geometry/shapes/catalogue.hpp"
#include "kernels/distributions.hpp"
#include "kernels/matrices.hpp"
#include "kernels/shapes.hpp"

namespace infogeo::geometry {
namespace {

class SphereRules final : public PointRules {
 public:
  explicit SphereRules(RuleSettings settings) : settings_(std::move(settings)), n_(settings_.shape[0]) {}

  ManifoldSizes sizes() const override { return {n_, n_, n_, n_}; }

  Vector prepare(const Operand& point) const override {
    const Vector& v = point.finite();
    if (v.isZero(0)) point.refuse(Status::not_positive, "is 0, which has no direction");
    if (!settings_.manifold.rows.normalise && std::abs(v.norm() - 1) > manifold_tolerance)
      point.refuse(
          Status::unnormalised,
          fmt::format("has the norm {:.6g}, so it is not on the unit sphere\nTo use its direction, use {}.",
                      v.norm(), key("normalise")));
    return unit_vector(v, settings_.epsilon);
  }

  Vector log(const Vector& x, const Vector& y, bool strict) const override {
    if (strict && settings_.is_rounding((x + y).norm())) not_unique("the points are opposite each other");
    return log_on_sphere(x, y);
  }
  Vector exp(const Vector& x, const Vector& chart, bool /*strict*/) const override {
    return exp_on_sphere(x, chart);
  }
  Vector transport(const Vector& x, const Vector& y, const Vector& chart) const override {
    return transport_on_sphere(x, log(x, y, true), chart);
  }
  Vector chart_of(const Vector& x, const Vector& velocity) const override {
    require_tangent(std::abs(x.dot(velocity)), velocity, "It must be at right angles to it.");
    return without_part_along(x, velocity);
  }

 private:
  RuleSettings settings_;
  Index n_;
};

template <class Real>
class SphericalManifold final : public RuledManifold<Real> {
 public:
  SphericalManifold(std::unique_ptr<PointRules> rules, Real scale, Runtime& runtime)
      : RuledManifold<Real>(std::move(rules), runtime), scale_(scale) {}

  DistanceTraits traits() const override {
    return {.are_cheap = true,
            .failure = RuledManifold<Real>::traits().failure,
            .convex_radius = scale_ * M_PI / 2};
  }

  void distances(const Pairs<Real>& pairs, Real* out) override {
    MatrixKernels<Real>& kernels = this->device().template matrices<Real>();
    const Index width = this->sizes().prepared;
    kernels.distributions().sum_pairs(pairs, {width, PairTerm::squared_gap, PairFinish::arc}, out);
    kernels.shapes().finish_angles({pairs, width, scale_, out});
  }

 private:
  Real scale_;
};

}  // namespace

AnyManifold spherical_manifold(std::unique_ptr<PointRules> rules, double scale,
                               const ManifoldRequest& request) {
  return request.make<SphericalManifold>(std::move(rules), scale, request.runtime);
}

AnyManifold open_sphere(const ManifoldRequest& request) {
  const auto settings = RuleSettings::of(request);
  settings.require(settings.shape[0] >= 2, "2 numbers or more");
  return spherical_manifold(std::make_unique<SphereRules>(settings), 1, request);
}

}  // namespace infogeo::geometry
