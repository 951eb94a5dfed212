// Joins each manifold's rules with the kernels for its distances.

#include "engine/geometry/shapes/manifold.hpp"

#include "engine/geometry/shapes/catalogue.hpp"
#include "engine/geometry/shapes/ruled_manifold.hpp"
#include "engine/geometry/shapes/warp_search.hpp"
#include "kernels/distributions.hpp"

namespace infogeo::geometry {
namespace {

/// Distances are `scale` times the angles between prepared points; with a scale of 0, they are straight.
template <class Real>
class VectorManifold final : public RuledManifold<Real> {
 public:
  VectorManifold(std::unique_ptr<PointRules> rules, Real scale, Runtime& runtime)
      : RuledManifold<Real>(std::move(rules), runtime), scale_(scale) {}

  DistanceTraits traits() const override {
    return {.are_cheap = true,
            .failure = RuledManifold<Real>::traits().failure,
            .convex_radius = scale_ == 0 ? HUGE_VAL : scale_ * M_PI / 2};
  }

  void distances(const Pairs<Real>& pairs, Real* out) override {
    MatrixKernels<Real>& kernels = this->device().template matrices<Real>();
    const Index width = this->sizes().prepared;
    const PairFinish finish = scale_ == 0 ? PairFinish::root : PairFinish::arc;
    kernels.distributions().sum_pairs(pairs, {width, PairTerm::squared_gap, finish}, out);
    if (scale_ != 0) kernels.shapes().finish_angles({pairs, width, scale_, out});
  }

 private:
  Real scale_;
};

template <class Real>
class FrameManifold final : public RuledManifold<Real> {
 public:
  FrameManifold(std::unique_ptr<PointRules> rules, const RuleSettings& settings, Runtime& runtime)
      : RuledManifold<Real>(std::move(rules), runtime),
        kernels_(runtime.device().matrices<Real>()),
        on_(settings.manifold.on),
        n_(static_cast<int>(settings.shape[0])),
        k_(static_cast<int>(settings.shape[1])),
        pitch_(this->sizes().prepared / k_),
        most_products_(runtime.device().is_host() ? Index{runtime.threads()} << 16 : 1 << 25),
        products_(runtime.device()),
        cosines_(runtime.device()),
        shifts_(runtime.device()) {}

  void distances(const Pairs<Real>& pairs, Real* out) override {
    if (on_ == "so")
      return kernels_.shapes().for_each_pair(RotationDistance<Real>{{pairs, n_, k_, pitch_}, out});
    if (pairs.columns == 0) return measure(pairs, out);
    const Index rows = pairs.count / pairs.columns;
    const Index step = ceil_div(most_products_, pairs.columns * k_ * k_);
    for (Index row = 0; row < rows; row += step)
      measure({pairs.a.from(row), pairs.b, std::min(step, rows - row) * pairs.columns, pairs.columns},
              out + row * pairs.columns);
  }

 private:
  void measure(const Pairs<Real>& pairs, Real* out) {
    ShapeKernels<Real>& shapes = kernels_.shapes();
    if (on_ == "grassmann") return shapes.for_each_pair(SubspaceDistance<Real>{with_products(pairs, 0), out});
    if (pitch_ == n_) return shapes.for_each_pair(ShapeDistance<Real>{with_products(pairs, 0), nullptr, out});
    double* cosines = cosines_.resize(pairs.count).data;
    std::int32_t* shifts = shifts_.resize(pairs.count).data;
    for (int shift = 0; shift < n_; ++shift)
      shapes.for_each_pair(TryShift<Real>{with_products(pairs, shift), shift, cosines, shifts});
    shapes.for_each_pair(ShapeDistance<Real>{{pairs, n_, k_, pitch_}, shifts, out});
  }

  /// All with all, the columns' products are one matrix product.
  FramePairs<Real> with_products(const Pairs<Real>& pairs, int shift) {
    if (pairs.columns == 0) return {pairs, n_, k_, pitch_};
    Real* products = products_.resize(pairs.count * k_ * k_).data;
    kernels_.distributions().sum_pairs(
        {{pairs.a.data, pitch_}, {pairs.b.data + shift, pitch_}, pairs.count * k_ * k_, pairs.columns * k_},
        {n_, PairTerm::product}, products);
    return {pairs, n_, k_, pitch_, products};
  }

  MatrixKernels<Real>& kernels_;
  std::string on_;
  int n_;
  int k_;
  Index pitch_;
  Index most_products_;
  Buffer<Real> products_;
  Buffer<double> cosines_;
  Buffer<std::int32_t> shifts_;
};

template <class Real>
class CurveManifold final : public RuledManifold<Real> {
 public:
  CurveManifold(const RuleSettings& settings, ElasticWeights weights, Runtime& runtime)
      : RuledManifold<Real>(curve_rules(settings), runtime),
        search_(runtime.device(), this->sizes().chart / settings.shape[1],
                {.dimensions = static_cast<int>(settings.shape[1]),
                 .is_closed = settings.manifold.shapes.is_closed,
                 .bend = weights.bend,
                 .scale = weights.scale}),
        are_polygons_(settings.manifold.metric == "polygon") {}

  DistanceTraits traits() const override {
    return {.failure = RuledManifold<Real>::traits().failure, .noise = 0.05, .convex_radius = 0};
  }
  void distances(const Pairs<Real>& pairs, Real* out) override {
    are_polygons_ ? search_.measure(pairs, out) : RuledManifold<Real>::distances(pairs, out);
  }
  void unsmoothed_distances(const Pairs<Real>& pairs, Real* out) override { search_.measure(pairs, out); }

 private:
  std::vector<double> relate(const Pairs<Real>& pairs) override { return search_.match(pairs, nullptr); }

  WarpSearch<Real> search_;
  bool are_polygons_;
};

}  // namespace

template <class Real>
std::unique_ptr<Manifold<Real>> open_shapes(const ManifoldSettings& settings, const Shape& shape,
                                            const std::string& name, Runtime& runtime) {
  const RuleSettings rules{settings, shape, name, std::numeric_limits<Real>::epsilon()};
  rules.require(shape.front() <= INT32_MAX / 2 / (shape.size() == 1 ? 1 : std::max<Index>(shape.back(), 1)),
                "fewer than 2^30 numbers");
  const std::string& on = settings.on;
  if (on == "euclidean") return std::make_unique<VectorManifold<Real>>(euclidean_rules(rules), 0, runtime);
  if (on == "sphere") return std::make_unique<VectorManifold<Real>>(sphere_rules(rules), 1, runtime);
  if (on == "density") return std::make_unique<VectorManifold<Real>>(density_rules(rules), 2, runtime);
  if (on == "warp") return std::make_unique<VectorManifold<Real>>(warp_rules(rules), 1, runtime);
  if (on == "so") return std::make_unique<FrameManifold<Real>>(rotation_rules(rules), rules, runtime);
  if (on == "grassmann") return std::make_unique<FrameManifold<Real>>(grassmann_rules(rules), rules, runtime);
  if (on == "kendall") return std::make_unique<FrameManifold<Real>>(kendall_rules(rules), rules, runtime);
  if (on == "stiefel") return std::make_unique<RuledManifold<Real>>(stiefel_rules(rules), runtime);
  return std::make_unique<CurveManifold<Real>>(rules, ElasticWeights(settings.shapes), runtime);
}

template std::unique_ptr<Manifold<float>> open_shapes(const ManifoldSettings&, const Shape&,
                                                      const std::string&, Runtime&);
template std::unique_ptr<Manifold<double>> open_shapes(const ManifoldSettings&, const Shape&,
                                                       const std::string&, Runtime&);

}  // namespace infogeo::geometry
