// Rotations, with the metric tr(U^T V). A chart at X is the skew matrix X^T V.

#include <numbers>

#include "engine/geometry/shapes/catalogue.hpp"
#include "engine/geometry/shapes/frames.hpp"

namespace infogeo::geometry {
namespace {

class RotationRules final : public FrameRules {
 public:
  explicit RotationRules(const RuleSettings& given) : FrameRules(given, false) {}

  ManifoldSizes sizes() const override { return {n * n, n * n, n * n, n * (n - 1) / 2}; }

  Vector prepare(const Operand& point) const override {
    Vector x = FrameRules::prepare(point);
    if (determinant_of(frame(x)) < 0)
      point.refuse(Status::unnormalised, "is a reflection, not a rotation: its determinant is negative");
    return x;
  }

  Vector log(const Vector& x, const Vector& y, bool strict) const override {
    const RotationLogarithm logarithm = log_of_rotation(inner_products(frame(x), frame(y - x)));
    if (strict && settings.is_rounding(std::numbers::pi - logarithm.largest_angle))
      not_unique("the rotations are a half turn apart");
    return flat(logarithm.skew);
  }

  Vector exp(const Vector& x, const Vector& chart, bool /*strict*/) const override {
    return flat(times(frame(x), exp_of_skew(skew_part(unflat(chart, n)))));
  }

  Vector transport(const Vector& x, const Vector& y, const Vector& chart) const override {
    const Matrix half = exp_of_skew(unflat(log(x, y, true), n) / 2);
    return flat(inner_products(half, times(unflat(chart, n), half)));
  }

  Vector velocity_of(const Vector& x, const Vector& chart) const override {
    return flat(times(frame(x), unflat(chart, n)));
  }

  Vector chart_of(const Vector& x, const Vector& velocity) const override {
    const Matrix turn = inner_products(frame(x), unflat(velocity, n));
    require_tangent(symmetrised(turn).norm(), velocity, "X^T V must be skew-symmetric.");
    return flat(skew_part(turn));
  }

  /// What lies below the diagonal, by rows.
  Vector features_of(const Vector& chart) const override {
    Vector features(sizes().coordinates);
    for (Index i = 1; i < n; ++i) features.segment(i * (i - 1) / 2, i) = chart.segment(i * n, i);
    return std::numbers::sqrt2 * features;
  }
};

}  // namespace

AnyManifold open_rotations(const ManifoldRequest& request) {
  const auto settings = RuleSettings::of(request);
  settings.require(settings.shape[0] >= 2 && settings.shape[0] == settings.shape[1],
                   "(n, n) with n of 2 or more");
  return frame_manifold(std::make_unique<RotationRules>(settings), FrameDistance::rotation, request);
}

}  // namespace infogeo::geometry
