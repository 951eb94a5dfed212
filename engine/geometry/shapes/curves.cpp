// Polygons without their place, size, rotation and parametrisation, by their square-root velocities q, which
// have a row for each side (Srivastava, Klassen, Joshi and Jermyn, 2011).
//
// With other weights for stretch and bend, each row of q lies on a cone. That unfolds into a plane, where the
// angle from the base's row is `bend` times as large; so charts are those of the sphere, after unfolding.

#include "engine/geometry/shapes/curves.hpp"

#include <fmt/format.h>

#include <numbers>

#include "engine/geometry/shapes/catalogue.hpp"
#include "engine/geometry/shapes/frames.hpp"
#include "engine/geometry/shapes/sphere.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {
namespace {

/// The constants of the elastic metric that has the given weights of stretch and bend.
struct ElasticWeights {
  double bend;   // an angle between directions counts this many times
  double scale;  // of all lengths

  explicit ElasticWeights(const ShapeSettings& settings)
      : bend(std::sqrt(settings.bend.value_or(1) / (4 * settings.stretch.value_or(0.25)))),
        scale(2 * std::sqrt(settings.stretch.value_or(0.25))) {}
};

Matrix sides_of(const Matrix& q) { return q.rowwise().norm().asDiagonal() * q; }

Matrix root_velocities(const Matrix& sides) {
  const Vector lengths = sides.rowwise().norm();
  const Vector factors =
      (lengths.array() > 0).select((lengths * lengths.sum()).cwiseSqrt().cwiseInverse(), 0);
  return factors.asDiagonal() * sides;
}

/// A nearby q whose sides sum to 0, by Newton's method.
Matrix closed_up(Matrix q) {
  for (int iteration = 0; iteration < 50; ++iteration) {
    const Vector gap = sides_of(q).colwise().sum().transpose();
    if (gap.norm() < 1e-15) break;
    const Vector sizes = q.rowwise().norm();
    const Matrix inverse = inverse_of_positive(3 * gram_of(q) + Matrix::Identity(q.cols(), q.cols()));
    const Vector pull = times(inverse, gap);
    const Vector along = (sizes.array() > 0).select(times(q, pull).col(0).cwiseQuotient(sizes), 0);
    q -= times(sizes, pull.transpose()) + along.asDiagonal() * q;
    q /= q.norm();
  }
  return q;
}

/// Points are prepared as elastic_match.hpp has it. Each y comes with its match to x.
class CurveRules final : public PointRules {
 public:
  explicit CurveRules(const RuleSettings& settings)
      : weights_(settings.manifold.shapes),
        is_closed_(settings.manifold.shapes.is_closed),
        corners_(settings.shape[0]),
        n_(is_closed_ ? corners_ : corners_ - 1),
        m_(settings.shape[1]) {}

  ManifoldSizes sizes() const override {
    return {corners_ * m_, n_ * m_ + (is_closed_ ? 2 : 0), n_ * m_, n_ * m_};
  }

  Vector prepare(const Operand& point) const override {
    const Matrix given = unflat(point.finite(), corners_);
    const Matrix sides = given.replicate(2, 1).middleRows(1, n_) - given.topRows(n_);
    const double longest = sides.cwiseAbs().maxCoeff();
    if (!(longest > 4 * point.epsilon * given.cwiseAbs().maxCoeff()) || std::isinf(longest))
      point.refuse(Status::not_positive, "has no shape: all its points are in one place");
    const Matrix q = root_velocities(sides / longest);
    if (!is_closed_) return q.reshaped();
    const Vector reach = corners_of(q).rowwise().squaredNorm();
    Index farthest = 0;
    reach.maxCoeff(&farthest);
    return joined(q.reshaped(), Vector{{reach.mean(), static_cast<double>(farthest)}});
  }

  Vector log(const Vector& x, const Vector& y, bool strict) const override {
    const Matrix q = velocities(x);
    const Matrix target = matched(y);
    for (Index i = 0; strict && i < n_; ++i) {
      if (passes_the_apex(q.row(i), target.row(i)))
        no_result(
            fmt::format("does not exist: on the way, side {} shrinks to nothing\n'manifold geodesic' follows "
                        "such paths, and a smaller {} avoids them.",
                        i, key("bend")));
    }
    return weights_.scale * log_on_sphere(flat(q), flat(bent(q, target, weights_.bend)));
  }

  /// Velocities are central differences, so that a polygon's corners count for less. Either curve may lend
  /// the other its spacing.
  double distance(const Vector& x, const Vector& y) const override {
    const Matrix first = sides_of(velocities(x));
    const Matrix second = times(sides_of(velocities(y)), rotation(y).transpose());
    Matrix second_on_first = Matrix::Zero(n_, m_);
    Matrix first_on_second = Matrix::Zero(n_, m_);
    for_overlaps(y, [&](Index i, Index j, double overlap, double extent) {
      second_on_first.row(i) += overlap * second.row(j);
      first_on_second.row(j) += overlap / extent * first.row(i);
    });
    return weights_.scale *
           std::min(central_angle(first, second_on_first), central_angle(second, first_on_second));
  }

  Vector exp(const Vector& x, const Vector& chart, bool /*strict*/) const override {
    return polygon(bent(velocities(x), unfolded_end(x, chart), 1 / weights_.bend));
  }

  Vector geodesic(const Vector& x, const Vector& y, double time) const override {
    const Matrix q = velocities(x);
    const Matrix target = matched(y);
    const Matrix unfolded = unfolded_end(x, time * log(x, y, false));
    Matrix end = bent(q, unfolded, 1 / weights_.bend);
    for (Index i = 0; i < n_; ++i) {
      if (passes_the_apex(q.row(i), target.row(i)) && unfolded.row(i).dot(q.row(i)) < 0)
        end.row(i) = unfolded.row(i).norm() * target.row(i).normalized();
    }
    return polygon(end);
  }

  /// The vector arrives on x's sides, and is shared out among those of y that they are matched with.
  Vector transport(const Vector& x, const Vector& y, const Vector& chart) const override {
    const Matrix q = velocities(x);
    const Matrix target = matched(y);
    const Matrix unfolded = bent(q, target, weights_.bend);
    const Matrix arrived = unflat(transport_on_sphere(flat(q), log(x, y, true) / weights_.scale, chart), n_);
    Matrix shared = Matrix::Zero(n_, m_);
    for_overlaps(y, [&](Index i, Index j, double overlap, double extent) {
      const Vector from = unfolded.row(i).normalized();
      const Vector v = arrived.row(i);
      const bool has_direction = unfolded.row(i).norm() > 0;
      const Vector way = has_direction ? log_on_sphere(from, target.row(i).normalized()) : Vector::Zero(m_);
      const Vector turned = transport_on_sphere(from, way, without_part_along(from, v)) +
                            from.dot(v) * exp_on_sphere(from, way);
      shared.row(j) += overlap / std::sqrt(extent) * turned;
    });
    const Vector end = without_part_along(flat(velocities(y)), flat(times(shared, rotation(y))));
    return chart.norm() * end.normalized();
  }

  /// An open curve has one side fewer than it has points, so its last row is 0.
  Vector velocity_of(const Vector& /*x*/, const Vector& chart) const override {
    return joined(chart, Vector::Zero((corners_ - n_) * m_));
  }
  Vector chart_of(const Vector& x, const Vector& velocity) const override {
    require_tangent(velocity.tail((corners_ - n_) * m_).norm(), velocity,
                    "It has a row for each side, so the last row of an open curve's is 0.");
    return without_part_along(flat(velocities(x)), velocity.head(n_ * m_));
  }

 private:
  Matrix velocities(const Vector& prepared) const { return prepared.head(n_ * m_).reshaped(n_, m_); }
  Matrix rotation(const Vector& y) const { return unflat(y.tail(m_ * m_), m_); }

  /// Calls use(i, j, overlap, extent) where x's side i, which is matched with `extent` sides of y, meets y's
  /// j.
  template <class Use>
  void for_overlaps(const Vector& y, const Use& use) const {
    const Vector places = y.segment(sizes().prepared, n_ + 1);
    for (Index i = 0; i < n_; ++i) {
      for (double at = places[i]; at < places[i + 1];) {
        const double end = std::min(std::floor(at) + 1, places[i + 1]);
        use(i, (static_cast<Index>(std::floor(at)) + n_) % n_, end - at, places[i + 1] - places[i]);
        at = end;
      }
    }
  }

  /// y, turned, with its corners where those of x are matched.
  Matrix matched(const Vector& y) const {
    const Matrix own = sides_of(velocities(y));
    Matrix sides = Matrix::Zero(n_, m_);
    for_overlaps(y, [&](Index i, Index j, double overlap, double /*extent*/) {
      sides.row(i) += overlap * own.row(j);
    });
    return times(root_velocities(sides), rotation(y).transpose());
  }

  /// Between curves with these sides, which are matched row by row and about rightly turned.
  double central_angle(const Matrix& own, const Matrix& lent) const {
    const auto at_corners = [&](const Matrix& sides) {
      Matrix sums = Matrix::Zero(corners_, m_);
      for (Index i = 0; i < n_; ++i) {
        sums.row(i) += sides.row(i);
        sums.row((i + 1) % corners_) += sides.row(i);
      }
      return root_velocities(sums);
    };
    const Matrix p = at_corners(own);
    const Matrix q = at_corners(lent);
    const auto chord = [&](const Matrix& to) { return (p - bent(p, to, weights_.bend)).norm(); };
    const double least =
        std::fmin(chord(q), chord(times(q, nearest_rotation(inner_products(q, p)).rotation)));
    return 2 * std::asin(std::min(least / 2, 1.0));
  }

  bool passes_the_apex(const Vector& from, const Vector& to) const {
    return weights_.bend > 1 && from.norm() * to.norm() > 0 &&
           weights_.bend * log_on_sphere(from.normalized(), to.normalized()).norm() >= std::numbers::pi;
  }

  /// `rows`, with each angle from the same row of `base` multiplied.
  static Matrix bent(const Matrix& base, Matrix rows, double factor) {
    for (Index i = 0; factor != 1 && i < rows.rows(); ++i) {
      if (base.row(i).norm() * rows.row(i).norm() == 0) continue;
      const Vector from = base.row(i).normalized();
      const Vector way = factor * log_on_sphere(from, rows.row(i).normalized());
      rows.row(i) =
          rows.row(i).norm() * exp_on_sphere(from, way / std::max(way.norm() / std::numbers::pi, 1.0));
    }
    return rows;
  }

  Matrix unfolded_end(const Vector& x, const Vector& chart) const {
    return unflat(exp_on_sphere(flat(velocities(x)), chart / weights_.scale), n_);
  }

  /// Centred, and of length 1.
  Matrix corners_of(const Matrix& q) const {
    const Matrix sides = sides_of(q);
    Matrix corners = Matrix::Zero(corners_, m_);
    for (Index i = 1; i < corners_; ++i) corners.row(i) = corners.row(i - 1) + sides.row(i - 1);
    return corners.rowwise() - corners.colwise().mean();
  }
  Vector polygon(const Matrix& q) const { return flat(corners_of(is_closed_ ? closed_up(q) : q)); }

  ElasticWeights weights_;
  bool is_closed_;
  Index corners_;
  Index n_;  // sides
  Index m_;
};

template <class Real>
class CurveManifold final : public RuledManifold<Real> {
 public:
  CurveManifold(const RuleSettings& settings, ElasticWeights weights, Runtime& runtime)
      : RuledManifold<Real>(std::make_unique<CurveRules>(settings), runtime),
        search_(runtime.device(), this->sizes().chart / settings.shape[1],
                {.dimensions = static_cast<int>(settings.shape[1]),
                 .is_closed = settings.manifold.shapes.is_closed,
                 .bend = weights.bend,
                 .scale = weights.scale}),
        are_polygons_(settings.manifold.metric == Metric::polygon) {}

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

AnyManifold open_curves(const ManifoldRequest& request) {
  require_unambiguous_shapes(request.example);
  const auto settings = RuleSettings::of(request);
  const Shape& shape = settings.shape;
  settings.require(
      shape[1] >= 2 && shape[0] > shape[1] && shape[0] <= most_warped_points,
      fmt::format("a row for each of up to {} points, with 2 columns or more, and more rows than "
                  "columns\n'features outlines' resamples curves, and 'functions align' is for one column.",
                  most_warped_points));
  return request.make<CurveManifold>(settings, ElasticWeights(settings.manifold.shapes), request.runtime);
}

}  // namespace infogeo::geometry
