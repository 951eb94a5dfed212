// The families whose source parameters are affine in their natural ones.

#include <fmt/format.h>

#include <numbers>

#include "engine/geometry/families/family.hpp"
#include "engine/geometry/simplex/point.hpp"
#include "engine/maths/special.hpp"

namespace infogeo::geometry {
namespace {

Vector polygammas(int order, const Vector& x) {
  return x.unaryExpr([order](double a) { return polygamma(order, a); });
}

class ShapeFamily : public Family {
 public:
  Vector checked(const Operand& parameters) const final {
    Index least = 0;
    if (parameters.finite().minCoeff(&least) <= 0)
      parameters.refuse(Status::not_positive,
                        fmt::format("has the parameter {} in place {}, but all must be positive",
                                    parameters.values[least], least));
    return parameters.values;
  }
  bool is_inside(const Vector& point) const final { return (point.array() > 0).all(); }

  /// By natural-gradient steps on the likelihood of that mean, which here are Newton's.
  Vector from_expectation(const Vector& eta) const final {
    Vector point = inside(guess(eta));
    double before = HUGE_VAL;
    for (int steps = 0; steps < 200 && point.allFinite(); ++steps) {
      const Vector gradient = natural_jacobian(point).diagonal().cwiseProduct(eta - expectation(point));
      const Vector step = raised(point, gradient).cwiseQuotient(point);
      // A step down is taken in the reciprocal, so that it stays positive.
      point.array() *= (step.array() < 0).select(1 / (1 - step.array()), 1 + step.array());
      const double size = step.cwiseAbs().maxCoeff();
      if (size < 1e-14 || (size < 1e-4 && size >= before)) return point;
      before = size;
    }
    return nan_vector(dimension());
  }

  Vector symbols(const Vector& point, double alpha, const Vector& u, const Vector& v) const final {
    return (1 - alpha) / 2 * raised(point, skewness(point, u, v));
  }

  Vector exponential_between(const Vector& p, const Vector& q, double time) const final {
    return inside(p + time * (q - p));
  }
  double log_affinity(const Vector& p, const Vector& q, double a) const final {
    const Vector between = exponential_between(q, p, a);
    return between.allFinite() ? cumulant(between) - cumulant(q) - a * (cumulant(p) - cumulant(q)) : HUGE_VAL;
  }

 protected:
  Vector inside(const Vector& point) const { return is_inside(point) ? point : nan_vector(point.size()); }

 private:
  /// Not positive if no member has that mean.
  virtual Vector guess(const Vector& eta) const = 0;
  /// The metric's inverse on a covector.
  virtual Vector raised(const Vector& point, const Vector& covector) const = 0;
  /// The third derivative of psi on two vectors.
  virtual Vector skewness(const Vector& point, const Vector& u, const Vector& v) const = 0;
};

/// (shape, rate), with T = (log x, x).
class Gamma final : public ShapeFamily {
 public:
  Index dimension() const override { return 2; }
  Vector natural(const Vector& point) const override { return Eigen::Vector2d(point[0] - 1, -point[1]); }
  Vector from_natural(const Vector& theta) const override {
    return inside(Eigen::Vector2d(theta[0] + 1, -theta[1]));
  }
  Vector expectation(const Vector& point) const override {
    return Eigen::Vector2d(polygamma(0, point[0]) - std::log(point[1]), point[0] / point[1]);
  }
  double cumulant(const Vector& point) const override {
    return log_gamma(point[0]) - point[0] * std::log(point[1]);
  }

  Matrix metric(const Vector& point) const override {
    const double scale = 1 / point[1];
    return Matrix{{polygamma(1, point[0]), -scale}, {-scale, point[0] * scale * scale}};
  }
  Matrix natural_jacobian(const Vector& /*point*/) const override { return Matrix{{1, 0}, {0, -1}}; }

  std::optional<double> integral(const Vector& p, const Vector& q, const Integrand& f) const override {
    const auto of_logarithm = [](const Vector& point) {
      const double a = point[0];
      const double mode = std::log(a / point[1]);
      const double peak = a * std::log(a) - a - log_gamma(a);
      return LineDensity{[=](double y) { return peak + a * (y - mode - std::expm1(y - mode)); }, mode,
                         std::sqrt(polygamma(1, a))};
    };
    return integrate_pair(of_logarithm(p), of_logarithm(q), f);
  }

  Vector statistics(const Operand& sample) const override {
    const double x = sample.finite()[0];
    if (x <= 0) sample.refuse(Status::not_positive, fmt::format("is {}, but the outcomes are positive", x));
    return Eigen::Vector3d(std::log(x), x, 0);
  }

 private:
  /// Minka's (2002).
  Vector guess(const Vector& eta) const override {
    const double gap = std::log(eta[1]) - eta[0];
    if (!(gap > 1e-14 * (1 + std::abs(eta[0])))) return Vector::Zero(2);
    const double shape = (3 - gap + std::sqrt((gap - 3) * (gap - 3) + 24 * gap)) / (12 * gap);
    return Eigen::Vector2d(shape, shape / eta[1]);
  }
  Vector raised(const Vector& point, const Vector& covector) const override {
    const double a = point[0];
    const double b = point[1];
    const double trigamma = polygamma(1, a);
    return Eigen::Vector2d(a * covector[0] + b * covector[1],
                           b * (covector[0] + b * trigamma * covector[1])) /
           (a * trigamma - 1);
  }
  Vector skewness(const Vector& point, const Vector& u, const Vector& v) const override {
    const double x = u[1] / point[1];
    const double y = v[1] / point[1];
    return Eigen::Vector2d(polygamma(2, point[0]) * u[0] * v[0] + x * y,
                           (u[0] * y + v[0] * x - 2 * point[0] * x * y) / point[1]);
  }
};

/// T = log x
class Dirichlet : public ShapeFamily {
 public:
  Dirichlet(Index size, RowRules rules) : size_(size), rules_(rules) {}

  Index dimension() const final { return size_; }
  Vector natural(const Vector& point) const final { return point.array() - 1; }
  Vector from_natural(const Vector& theta) const final { return inside(theta.array() + 1); }
  Vector expectation(const Vector& point) const final {
    return polygammas(0, point).array() - polygamma(0, point.sum());
  }
  double cumulant(const Vector& point) const final {
    return point.unaryExpr(&log_gamma).sum() - log_gamma(point.sum());
  }

  Matrix metric(const Vector& point) const final {
    return Matrix(polygammas(1, point).asDiagonal()).array() - polygamma(1, point.sum());
  }
  Matrix natural_jacobian(const Vector& /*point*/) const final { return Matrix::Identity(size_, size_); }

  std::optional<double> integral(const Vector& p, const Vector& q, const Integrand& f) const final {
    if (size_ > 2) return std::nullopt;
    const auto of_logit = [&](const Vector& point) {
      const auto logarithm = [point, psi = cumulant(point)](double y) {
        return point[0] * std::min(y, 0.0) - point[1] * std::max(y, 0.0) -
               point.sum() * std::log1p(std::exp(-std::abs(y))) - psi;
      };
      return LineDensity{logarithm, std::log(point[0] / point[1]), std::sqrt(polygammas(1, point).sum())};
    };
    return integrate_pair(of_logit(p), of_logit(q), f);
  }

  Vector statistics(const Operand& sample) const override {
    const Vector x = checked_probabilities(sample, rules_);
    Index least = 0;
    if (x.minCoeff(&least) == 0)
      sample.refuse(Status::not_positive,
                    fmt::format("has 0 in place {}, which no Dirichlet distribution gives", least));
    return joined(x.unaryExpr([](double p) { return std::log(p); }), lone(0));
  }

 private:
  /// exp(digamma(a)) is about a - 1/2 where a is large, and digamma(a) about -1/a where it is small.
  Vector guess(const Vector& eta) const final {
    const double gap = 1 - eta.array().exp().sum();
    if (!(gap > 1e-14)) return Vector::Zero(size_);
    const double whole = polygamma(0, static_cast<double>(size_ - 1) / (2 * gap));
    return eta.unaryExpr([whole](double x) {
      return x + whole > -2.22 ? std::exp(x + whole) + 0.5 : -1 / (x + whole + std::numbers::egamma);
    });
  }
  Vector raised(const Vector& point, const Vector& covector) const final {
    const Vector inverse = polygammas(1, point).cwiseInverse();
    return inverse.array() *
           (covector.array() + inverse.dot(covector) / (1 / polygamma(1, point.sum()) - inverse.sum()));
  }
  Vector skewness(const Vector& point, const Vector& u, const Vector& v) const final {
    return polygammas(2, point).array() * u.array() * v.array() -
           polygamma(2, point.sum()) * u.sum() * v.sum();
  }

  Index size_;
  RowRules rules_;
};

class Beta final : public Dirichlet {
 public:
  Beta() : Dirichlet(2, {}) {}

  Vector statistics(const Operand& sample) const override {
    const double x = sample.finite()[0];
    if (x <= 0 || x >= 1)
      sample.refuse(Status::not_positive,
                    fmt::format("is {}, but the outcomes lie strictly between 0 and 1", x));
    return Eigen::Vector3d(std::log(x), std::log1p(-x), 0);
  }
};

}  // namespace

std::unique_ptr<Family> make_gamma() { return std::make_unique<Gamma>(); }
std::unique_ptr<Family> make_beta() { return std::make_unique<Beta>(); }
std::unique_ptr<Family> make_dirichlet(Index size, RowRules rules) {
  return std::make_unique<Dirichlet>(size, rules);
}

}  // namespace infogeo::geometry
