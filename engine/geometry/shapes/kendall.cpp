// Landmarks without their place, size and rotation (Kendall, 1984). A chart is a velocity of the centred
// landmarks of norm 1 that neither moves, grows nor turns them.

#include <fmt/format.h>

#include "engine/geometry/detail/ode.hpp"
#include "engine/geometry/shapes/catalogue.hpp"
#include "engine/geometry/shapes/frames.hpp"
#include "engine/geometry/shapes/sphere.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {
namespace {

class KendallRules final : public PointRules {
 public:
  explicit KendallRules(RuleSettings settings)
      : settings_(std::move(settings)),
        k_(settings_.shape[0]),
        m_(settings_.shape[1]),
        copies_(settings_.manifold.shapes.is_closed ? 2 : 1) {}

  ManifoldSizes sizes() const override { return {k_ * m_, copies_ * k_ * m_, k_ * m_, k_ * m_}; }

  Vector prepare(const Operand& point) const override {
    Matrix z = unflat(point.finite(), k_);
    const double largest = z.cwiseAbs().maxCoeff();
    const Matrix spread = z.rowwise() - z.row(0);
    if (spread.cwiseAbs().maxCoeff() <= 4 * point.epsilon * largest)
      point.refuse(Status::not_positive, "has no shape: all its landmarks are in one place");
    if (copies_ == 2 && spread.row(k_ - 1).cwiseAbs().maxCoeff() <= 4 * point.epsilon * largest)
      point.refuse(
          Status::unnormalised,
          fmt::format("ends with its first point again\nLeave that out: {} joins the ends.", key("closed")));
    if (z.colwise().mean().cwiseAbs().maxCoeff() > settings_.epsilon * largest) z = centred(spread);
    return unit_vector(z.reshaped(), settings_.epsilon).reshaped(k_, m_).replicate(copies_, 1).reshaped();
  }

  Vector log(const Vector& x, const Vector& y, bool strict) const override { return fit(x, y, strict).way; }

  Vector exp(const Vector& x, const Vector& chart, bool /*strict*/) const override {
    return exp_on_sphere(flat(landmarks(x)), chart);
  }

  /// On the sphere, but turning so as to stay at right angles to rotations (Kim and others, 2021).
  Vector transport(const Vector& x, const Vector& y, const Vector& chart) const override {
    const Fit best = fit(x, y, true);
    const Vector start = flat(landmarks(x));
    const double angle = best.way.norm();
    const double size = chart.norm();
    if (size == 0) return chart;
    const Field field = [&](const Vector& state) {
      const double time = state[k_ * m_];
      const Matrix z = unflat(exp_on_sphere(start, time * best.way), k_);
      const Matrix speed =
          unflat(std::cos(time * angle) * best.way - angle * std::sin(time * angle) * start, k_);
      const Matrix v = unflat(state.head(k_ * m_), k_);
      return joined(flat(-turning(z, inner_products(speed, v)) - speed.cwiseProduct(v).sum() * z), lone(1));
    };
    const Vector end = integrate(field, joined(chart / size, lone(0)), 1, 1e-14, 2000);
    const Matrix moved = size * times(unflat(end.head(k_ * m_), k_), best.rotation.transpose());
    return flat(moved.replicate(2, 1).middleRows(k_ - best.shift, k_));
  }

  Vector chart_of(const Vector& x, const Vector& velocity) const override {
    const Matrix z = landmarks(x);
    const Matrix v = centred(unflat(velocity, k_));
    return without_part_along(flat(z), flat(v - turning(z, inner_products(z, v))));
  }

 private:
  struct Fit {
    Index shift = 0;
    Matrix rotation;
    Vector way;
  };

  static Matrix centred(const Matrix& z) { return z.rowwise() - z.colwise().mean(); }
  /// Z A, for the skew A with which Z^T Z A has the skew part of `moment`.
  static Matrix turning(const Matrix& z, const Matrix& moment) {
    return times(z, solve_lyapunov(gram_of(z), 2 * skew_part(moment)));
  }
  Matrix landmarks(const Vector& prepared, Index shift = 0) const {
    return prepared.reshaped(copies_ * k_, m_).middleRows(shift, k_);
  }

  Fit fit(const Vector& x, const Vector& y, bool strict) const {
    const Matrix z = landmarks(x);
    Fit fit;
    NearestRotation best = nearest_rotation(inner_products(landmarks(y), z));
    for (Index shift = 1; copies_ == 2 && shift < k_; ++shift) {
      const Matrix products = inner_products(landmarks(y, shift), z);
      if (std::sqrt(m_) * products.norm() <= best.sum) continue;  // no rotation could make it better
      if (NearestRotation other = nearest_rotation(products); !settings_.is_rounding(other.sum - best.sum)) {
        best = std::move(other);
        fit.shift = shift;
      }
    }
    const Matrix unturned = landmarks(y, fit.shift);
    const bool needs_turn = (times(unturned, best.rotation) - z).norm() < (unturned - z).norm();
    fit.rotation = needs_turn ? best.rotation : Matrix::Identity(m_, m_);
    fit.way = chart_of(x, log_on_sphere(flat(z), flat(times(unturned, fit.rotation))));
    if (strict && settings_.is_rounding(best.margin) && !settings_.is_rounding(fit.way.norm()))
      not_unique("many rotations fit the landmarks equally well");
    return fit;
  }

  RuleSettings settings_;
  Index k_;
  Index m_;
  Index copies_;
};

}  // namespace

AnyManifold open_kendall(const ManifoldRequest& request) {
  require_unambiguous_shapes(request.example);
  const auto settings = RuleSettings::of(request);
  settings.require(settings.shape[1] >= 2 && settings.shape[0] > settings.shape[1],
                   "a row for each landmark, with 2 columns or more, and more rows than columns");
  return frame_manifold(std::make_unique<KendallRules>(settings), FrameDistance::shape, request);
}

}  // namespace infogeo::geometry
