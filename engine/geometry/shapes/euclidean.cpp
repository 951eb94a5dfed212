// Flat space.

#include "engine/geometry/shapes/catalogue.hpp"
#include "engine/geometry/shapes/ruled_manifold.hpp"
#include "kernels/distributions.hpp"
#include "kernels/matrices.hpp"

namespace infogeo::geometry {
namespace {

class EuclideanRules final : public PointRules {
 public:
  explicit EuclideanRules(Index n) : n_(n) {}

  ManifoldSizes sizes() const override { return {n_, n_, n_, n_}; }
  Vector prepare(const Operand& point) const override { return point.finite(); }
  Vector log(const Vector& x, const Vector& y, bool /*strict*/) const override { return y - x; }
  Vector exp(const Vector& x, const Vector& chart, bool /*strict*/) const override { return x + chart; }
  Vector transport(const Vector& /*x*/, const Vector& /*y*/, const Vector& chart) const override {
    return chart;
  }
  Vector chart_of(const Vector& /*x*/, const Vector& velocity) const override { return velocity; }

 private:
  Index n_;
};

template <class Real>
class EuclideanManifold final : public RuledManifold<Real> {
 public:
  EuclideanManifold(const RuleSettings& settings, Runtime& runtime)
      : RuledManifold<Real>(std::make_unique<EuclideanRules>(settings.shape[0]), runtime) {
    settings.require(settings.shape[0] >= 1, "a number or more");
  }

  DistanceTraits traits() const override {
    return {.are_cheap = true, .failure = RuledManifold<Real>::traits().failure};
  }

  void distances(const Pairs<Real>& pairs, Real* out) override {
    this->device().template matrices<Real>().distributions().sum_pairs(
        pairs, {this->sizes().prepared, PairTerm::squared_gap, PairFinish::root}, out);
  }
};

}  // namespace

AnyManifold open_euclidean(const ManifoldRequest& request) {
  return request.make<EuclideanManifold>(RuleSettings::of(request), request.runtime);
}

std::unique_ptr<Manifold<double>> euclidean_space(Index dimension, const std::string& name,
                                                  Runtime& runtime) {
  return std::make_unique<EuclideanManifold<double>>(
      RuleSettings{{.on = choice_named<ManifoldId>("euclidean")}, {dimension}, name, epsilon_of<double>},
      runtime);
}

}  // namespace infogeo::geometry
