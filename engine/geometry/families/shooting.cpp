#include "engine/geometry/detail/ode.hpp"
#include "engine/geometry/families/family.hpp"

namespace infogeo::geometry {
namespace {

/// It works with displacements from the start, so that a short geodesic keeps its digits.
class Shooter {
 public:
  Shooter(const Family& family, double alpha, const Vector& from, const Vector& to)
      : family_(family),
        alpha_(alpha),
        start_(family.source(from)),
        target_(family.source(to) - start_),
        units_(family.metric(from).diagonal().cwiseMax(family.metric(to).diagonal()).cwiseSqrt()),
        directions_(inverse_of_lower(cholesky(family.metric(from))).transpose()) {}

  Vector point_at(const Vector& displacement) const { return family_.from_source(start_ + displacement); }

  Vector shoot(const Vector& velocity, double time, double tolerance) const {
    const Index n = start_.size();
    const Field field = [&](const Vector& state) -> Vector {
      const Vector point = point_at(state.head(n).cwiseQuotient(units_));
      if (!point.allFinite() || !family_.is_inside(point)) return nan_vector(2 * n);
      const Vector v = state.tail(n).cwiseQuotient(units_);
      return joined(state.tail(n), -family_.symbols(point, alpha_, v, v).cwiseProduct(units_));
    };
    return integrate(field, joined(Vector::Zero(n), velocity.cwiseProduct(units_)), time, tolerance, 2000)
        .head(n)
        .cwiseQuotient(units_);
  }

  /// Newton's method, whose steps are cut so that the end moves a bounded distance towards the target.
  Vector aim() const {
    const Index n = start_.size();
    Vector velocity = Vector::Zero(n);
    Vector end = velocity;
    if (target_.isZero(0)) return velocity;
    double before = HUGE_VAL;
    for (int steps = 0; steps < 200; ++steps) {
      const Matrix upper = cholesky(family_.metric(point_at(end))).transpose();
      const Vector gap = times(upper, target_ - end);
      const double miss = gap.norm();
      const double whole = std::min(times(upper, target_).norm(), 1.0);
      if (miss <= 1e-12 * whole || (miss <= 1e-7 * whole && miss > before / 2)) return velocity;
      before = miss;
      const double tolerance = miss > 0.1 ? 1e-9 : 1e-13;
      const Matrix sensitivity = steps == 0 ? directions_ : sensitivity_at(velocity, tolerance);
      Vector step =
          times(directions_, least_squares(times(upper, sensitivity), gap)) * std::min(1.0, 0.7 / miss);
      for (int cuts = 0;; ++cuts, step /= 3) {
        if (cuts == 8 || !step.allFinite()) return nan_vector(n);
        const Vector trial = shoot(velocity + step, 1, tolerance);
        if (!(times(upper, target_ - trial).norm() < miss + 1e-7 * whole)) continue;
        velocity += step;
        end = trial;
        break;
      }
    }
    return nan_vector(n);
  }

 private:
  Matrix sensitivity_at(const Vector& velocity, double tolerance) const {
    constexpr double nudge = 1e-7;
    const Vector end = shoot(velocity, 1, tolerance);
    Matrix columns = directions_;
    for (Index k = 0; k < columns.cols(); ++k)
      columns.col(k) = (shoot(velocity + nudge * directions_.col(k), 1, tolerance) - end) / nudge;
    return columns;
  }

  const Family& family_;
  double alpha_;
  Vector start_;
  Vector target_;
  Vector units_;
  Matrix directions_;  // orthonormal at the start
};

}  // namespace

Vector aim_geodesic(const Family& family, double alpha, const Vector& from, const Vector& to) {
  return Shooter(family, alpha, from, to).aim();
}

Vector geodesic_point(const Family& family, double alpha, const Vector& from, const Vector& to, double time) {
  const Shooter shooter(family, alpha, from, to);
  return shooter.point_at(shooter.shoot(shooter.aim(), time, 1e-13));
}

}  // namespace infogeo::geometry
