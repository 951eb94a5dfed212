// The families whose source parameters are their expectations.

#include <fmt/format.h>

#include <numbers>

#include "engine/geometry/families/family.hpp"
#include "engine/geometry/simplex/point.hpp"
#include "engine/maths/special.hpp"

namespace infogeo::geometry {
namespace {

double checked_count(const Operand& sample, double most) {
  const double x = sample.finite()[0];
  if (x < 0 || x > most || x != std::floor(x))
    sample.refuse(Status::not_positive, fmt::format("is {}, but the outcomes are the whole numbers from 0{}",
                                                    x, std::isinf(most) ? "" : fmt::format(" to {}", most)));
  return x;
}

/// p^a q^(1 - a)
double geometric_mix(double p, double q, double a) {
  return p == q ? p : std::exp(a * std::log(p) + (1 - a) * std::log(q));
}

/// A point has all the probabilities. The last is the reference, and is no coordinate.
class Categorical : public Family {
 public:
  Categorical(Index size, RowRules rules) : n_(size - 1), rules_(rules) {}

  Index dimension() const final { return n_; }
  Shape stored_shape() const override { return {n_ + 1}; }
  Vector checked(const Operand& parameters) const override {
    return checked_probabilities(parameters, rules_);
  }
  bool is_inside(const Vector& point) const final { return (point.array() > 0).all(); }

  Vector source(const Vector& point) const final { return point.head(n_); }
  Vector from_source(const Vector& source) const final {
    const double rest = 1 - source.sum();
    const double rounding = n_ == 1 ? 0 : static_cast<double>(n_) * std::numeric_limits<double>::epsilon();
    return source.minCoeff() >= 0 && rest >= -rounding ? joined(source, lone(rest > rounding ? rest : 0))
                                                       : nan_vector(n_ + 1);
  }
  Vector natural(const Vector& point) const final {
    if (point[n_] == 0 && n_ > 1)
      no_result(
          "is not defined: the natural parameters compare with the last category, whose probability is 0");
    return logarithms(point).head(n_).array() - std::log(point[n_]);
  }
  Vector from_natural(const Vector& theta) const final {
    return n_ == 1 && theta[0] == HUGE_VAL ? Vector(Vector::Unit(2, 0)) : softmax(joined(theta, lone(0)));
  }
  Vector expectation(const Vector& point) const final { return source(point); }
  Vector from_expectation(const Vector& eta) const final { return from_source(eta); }
  double cumulant(const Vector& point) const final {
    return point[n_] > 0.5 ? -std::log1p(-source(point).sum()) : -std::log(point[n_]);
  }

  Matrix metric(const Vector& point) const final {
    return Matrix(source(point).cwiseInverse().asDiagonal()).array() + 1 / point[n_];
  }
  Matrix natural_jacobian(const Vector& point) const final { return metric(point); }
  Vector symbols(const Vector& point, double alpha, const Vector& u, const Vector& v) const final {
    const Vector terms = joined(u.cwiseProduct(v), lone(u.sum() * v.sum())).cwiseQuotient(point);
    return (1 + alpha) / 2 * (terms.sum() * point - terms).head(n_);
  }
  double log_volume() const final {
    const double half = static_cast<double>(n_ + 1) / 2;
    return half * std::log(std::numbers::pi) - log_gamma(half);
  }

  KlTerms kl_terms(const Vector& point) const final { return {logarithms(point), point}; }
  double log_affinity(const Vector& p, const Vector& q, double a) const final {
    const auto excess = [a](double x, double y) { return geometric_mix(x, y, a) - (a * x + (1 - a) * y); };
    return std::log1p(std::max(p.binaryExpr(q, excess).sum(), -1.0));
  }
  std::optional<double> known_distance(const Vector& p, const Vector& q) const final {
    return simplex_distance(p, q);
  }
  Vector exponential_between(const Vector& p, const Vector& q, double time) const final {
    return exponential_geodesic(p, q, time);
  }
  Vector mixture_between(const Vector& p, const Vector& q, double time) const final {
    const Vector point = (1 - time) * p + time * q;
    return point.minCoeff() >= 0 ? point : nan_vector(n_ + 1);
  }
  std::optional<double> integral(const Vector& p, const Vector& q, const Integrand& f) const final {
    return logarithms(p).binaryExpr(logarithms(q), f).sum();
  }

  Vector statistics(const Operand& sample) const override {
    const auto category = static_cast<Index>(checked_count(sample, static_cast<double>(n_)));
    return category == n_ ? Vector(Vector::Zero(n_ + 1)) : Vector(Vector::Unit(n_ + 1, category));
  }

 private:
  static Vector logarithms(const Vector& point) {
    return point.unaryExpr([](double p) { return std::log(p); });
  }

  Index n_;
  RowRules rules_;
};

/// A categorical distribution whose first category is the outcome 1.
class Bernoulli final : public Categorical {
 public:
  Bernoulli() : Categorical(2, {}) {}

  Shape stored_shape() const override { return {}; }
  Vector stored(const Vector& point) const override { return source(point); }
  Vector checked(const Operand& parameters) const override {
    const double p = parameters.finite()[0];
    if (p < 0 || p > 1)
      parameters.refuse(Status::not_positive, fmt::format("is {}, but a probability lies from 0 to 1", p));
    return from_source(parameters.values);
  }
  Vector statistics(const Operand& sample) const override {
    return joined(lone(checked_count(sample, 1)), lone(0));
  }

 private:
  bool has_one_parameter() const override { return true; }
};

class Poisson final : public Family {
 public:
  Index dimension() const override { return 1; }
  Vector checked(const Operand& parameters) const override {
    const double rate = parameters.finite()[0];
    if (rate < 0)
      parameters.refuse(Status::not_positive, fmt::format("is {}, but a rate is not negative", rate));
    return parameters.values;
  }
  bool is_inside(const Vector& point) const override { return point[0] > 0; }

  Vector natural(const Vector& point) const override { return lone(std::log(point[0])); }
  Vector from_natural(const Vector& theta) const override { return lone(std::exp(theta[0])); }
  Vector expectation(const Vector& point) const override { return point; }
  Vector from_expectation(const Vector& eta) const override { return eta[0] >= 0 ? eta : nan_vector(1); }
  double cumulant(const Vector& point) const override { return point[0]; }

  Matrix metric(const Vector& point) const override { return point.cwiseInverse(); }
  Matrix natural_jacobian(const Vector& point) const override { return metric(point); }
  Vector symbols(const Vector& point, double alpha, const Vector& u, const Vector& v) const override {
    return lone(-(1 + alpha) / 2 * u[0] * v[0] / point[0]);
  }

  double log_affinity(const Vector& p, const Vector& q, double a) const override {
    return p == q ? 0 : geometric_mix(p[0], q[0], a) - (a * p[0] + (1 - a) * q[0]);
  }
  std::optional<double> known_distance(const Vector& p, const Vector& q) const override {
    return 2 * std::abs(std::sqrt(p[0]) - std::sqrt(q[0]));
  }
  Vector exponential_between(const Vector& p, const Vector& q, double time) const override {
    return lone(geometric_mix(q[0], p[0], time));
  }
  std::optional<double> integral(const Vector& p, const Vector& q, const Integrand& f) const override {
    if (std::max(p[0], q[0]) > 1e9) return NAN;
    const auto log_mass = [](double rate, double x) {
      return (x == 0 ? 0 : x * std::log(rate)) - rate - log_gamma(x + 1);
    };
    double sum = 0;
    Index count = 0;
    for (const double rate : {std::min(p[0], q[0]), std::max(p[0], q[0])}) {
      const double reach = 40 + 14 * std::sqrt(rate);
      for (count = std::max(count, static_cast<Index>(rate - reach));
           count <= static_cast<Index>(rate + reach); ++count)
        sum += f(log_mass(p[0], static_cast<double>(count)), log_mass(q[0], static_cast<double>(count)));
    }
    return sum;
  }

  Vector statistics(const Operand& sample) const override {
    const double x = checked_count(sample, HUGE_VAL);
    return joined(lone(x), lone(-log_gamma(x + 1)));
  }

 private:
  bool has_one_parameter() const override { return true; }
};

}  // namespace

std::unique_ptr<Family> make_bernoulli() { return std::make_unique<Bernoulli>(); }
std::unique_ptr<Family> make_categorical(Index size, RowRules rules) {
  return std::make_unique<Categorical>(size, rules);
}
std::unique_ptr<Family> make_poisson() { return std::make_unique<Poisson>(); }

}  // namespace infogeo::geometry
