// Subspaces (Edelman, Arias and Smith, 1998). A chart at X is an n x k matrix at right angles to it.

#include "engine/geometry/shapes/catalogue.hpp"
#include "engine/geometry/shapes/frames.hpp"

namespace infogeo::geometry {
namespace {

class GrassmannRules final : public FrameRules {
 public:
  explicit GrassmannRules(const RuleSettings& given) : FrameRules(given, true) {}

  Vector log(const Vector& x, const Vector& y, bool strict) const override {
    const SingularSystem cosines = singular_system(inner_products(frame(x), frame(y)));
    if (strict && settings.is_rounding(cosines.values[k - 1]))
      not_unique("one subspace has a direction at right angles to all of the other");
    Matrix away = times(outside_of(frame(x), frame(y - x)), cosines.right);
    for (Index j = 0; j < k; ++j) away.col(j) /= sinc(std::atan2(away.col(j).norm(), cosines.values[j]));
    return flat(times(away, cosines.left.transpose()));
  }

  Vector exp(const Vector& x, const Vector& chart, bool /*strict*/) const override {
    const Matrix way = unflat(chart, n);
    const Eigensystem angles = eigensystem(gram_of(way));
    return flat(times(frame(x), function_of_root(angles, [](double angle) { return std::cos(angle); })) +
                times(way, function_of_root(angles, sinc)));
  }

  Vector transport(const Vector& x, const Vector& y, const Vector& chart) const override {
    const Vector step = log(x, y, true);
    const Matrix way = unflat(step, n);
    const Matrix v = unflat(chart, n);
    const Eigensystem angles = eigensystem(gram_of(way));
    const Matrix turn =
        times(frame(x), function_of_root(angles, sinc)) +
        times(way, function_of_root(angles, [](double angle) { return std::pow(sinc(angle / 2), 2) / 2; }));
    const Matrix change_of_basis = inner_products(unflat(exp(x, step, true), n), frame(y));
    return flat(times(v - times(turn, inner_products(way, v)), change_of_basis));
  }

  /// The part within the subspace only changes its basis.
  Vector chart_of(const Vector& x, const Vector& velocity) const override {
    return flat(outside_of(frame(x), unflat(velocity, n)));
  }
};

}  // namespace

AnyManifold open_grassmann(const ManifoldRequest& request) {
  const auto settings = RuleSettings::of(request);
  settings.require(settings.shape[1] >= 1 && settings.shape[0] > settings.shape[1],
                   "(n, k) with n > k: a column for each of the k directions");
  return frame_manifold(std::make_unique<GrassmannRules>(settings), FrameDistance::subspace, request);
}

}  // namespace infogeo::geometry
