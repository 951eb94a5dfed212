// A point is a stored Gaussian. T is x, and then x_i x_j for i <= j, by rows.

#include <fmt/format.h>

#include <numbers>

#include "engine/geometry/families/family.hpp"
#include "engine/geometry/gaussian/geodesics.hpp"

namespace infogeo::geometry {
namespace {

/// The source coordinates are the mean, and then the covariance's upper triangle by rows.
class MultivariateNormal : public Family {
 public:
  explicit MultivariateNormal(Index d) : d_(d) {
    for (Index i = 0; i < d; ++i) {
      for (Index j = i; j < d; ++j) triangle_.emplace_back(i, j);
    }
  }

  Index dimension() const final { return d_ + std::ssize(triangle_); }
  Shape stored_shape() const override { return {d_, d_ + 1}; }
  Vector checked(const Operand& parameters) const override { return checked_gaussian(parameters).stored(); }
  bool is_inside(const Vector& point) const final {
    return cholesky(Gaussian::from(point).covariance).allFinite();
  }

  Vector source(const Vector& point) const override { return packed(Gaussian::from(point)); }
  Vector from_source(const Vector& source) const override { return inside(unpacked(source)); }
  Vector natural(const Vector& point) const final {
    const Gaussian p = Gaussian::from(point);
    const Matrix concentration = inverse_of_positive(p.covariance);
    return packed({times(concentration, p.mean), -concentration / 2}, 2);
  }
  Vector from_natural(const Vector& theta) const final {
    const Gaussian parts = unpacked(theta, 0.5);
    const Matrix covariance = inverse_of_positive(-2 * parts.covariance);
    return Gaussian{times(covariance, parts.mean), covariance}.stored();
  }
  Vector expectation(const Vector& point) const final {
    const Gaussian p = Gaussian::from(point);
    return packed({p.mean, p.covariance + outer(p.mean)});
  }
  Vector from_expectation(const Vector& eta) const final {
    const Gaussian moments = unpacked(eta);
    return inside({moments.mean, moments.covariance - outer(moments.mean)});
  }

  double cumulant(const Vector& point) const final {
    const Gaussian p = Gaussian::from(point);
    return (squared_length(p.covariance, p.mean) + log_normaliser(p)) / 2;
  }
  double dual_potential(const Vector& point) const final {
    return -(static_cast<double>(d_) + log_normaliser(Gaussian::from(point))) / 2;
  }

  Matrix metric(const Vector& point) const override {
    return by_columns(point, [&](const Gaussian& /*p*/, const Matrix& concentration, const Gaussian& u) {
      return packed({times(concentration, u.mean), congruent(concentration, u.covariance) / 2}, 2);
    });
  }
  Matrix natural_jacobian(const Vector& point) const override {
    return by_columns(point, [&](const Gaussian& p, const Matrix& concentration, const Gaussian& u) {
      const Matrix fall = congruent(concentration, u.covariance);
      return packed({times(concentration, u.mean) - times(fall, p.mean), fall / 2}, 2);
    });
  }
  Vector symbols(const Vector& point, double alpha, const Vector& u, const Vector& v) const override {
    const Matrix concentration = inverse_of_positive(Gaussian::from(point).covariance);
    return (1 + alpha) / 2 * packed(exponential_symbols(concentration, unpacked(u), unpacked(v))) +
           (1 - alpha) / 2 * packed(mixture_symbols(unpacked(u), unpacked(v)));
  }

  bool has_sound_kl_terms() const final { return false; }
  double kl(const Vector& p, const Vector& q) const final {
    const Gaussian a = Gaussian::from(p);
    const Gaussian b = Gaussian::from(q);
    const Matrix lower_a = cholesky(a.covariance);
    const Matrix lower_b = cholesky(b.covariance);
    const Matrix gap = times(inverse_of_lower(lower_b), lower_a - lower_b);
    const double logarithms = lower_a.diagonal().cwiseQuotient(lower_b.diagonal()).array().log().sum();
    return (gap.squaredNorm() + squared_length(b.covariance, a.mean - b.mean)) / 2 + gap.trace() - logarithms;
  }
  double log_affinity(const Vector& p, const Vector& q, double a) const final {
    const Gaussian x = Gaussian::from(p);
    const Gaussian y = Gaussian::from(q);
    const Matrix mix = x.covariance + a * (y.covariance - x.covariance);
    const double first = log_determinant(x.covariance);
    const double volumes = log_determinant(mix) - first - a * (log_determinant(y.covariance) - first);
    return std::isfinite(volumes) ? -(a * (1 - a) * squared_length(mix, x.mean - y.mean) + volumes) / 2
                                  : HUGE_VAL;
  }
  std::optional<double> known_distance(const Vector& p, const Vector& q) const final {
    return gaussian_distance(Gaussian::from(p), Gaussian::from(q));
  }
  Vector mixture_between(const Vector& p, const Vector& q, double time) const final {
    Gaussian mix = Gaussian::from((1 - time) * p + time * q);
    mix.covariance += time * (1 - time) * outer(Gaussian::from(q - p).mean);
    return inside(mix);
  }
  std::optional<double> integral(const Vector& p, const Vector& q, const Integrand& f) const final {
    if (d_ > 1) return std::nullopt;
    const auto in_units_of_p = [&](const Vector& point) {
      const double centre = (point[1] - p[1]) / std::sqrt(p[0]);
      const double variance = point[0] / p[0];
      const double peak = -std::log(2 * std::numbers::pi * variance) / 2;
      return LineDensity{[=](double y) { return peak - (y - centre) * (y - centre) / (2 * variance); },
                         centre, std::sqrt(variance)};
    };
    return integrate_pair(in_units_of_p(p), in_units_of_p(q), f);
  }

  Vector statistics(const Operand& sample) const final {
    return joined(packed({sample.finite(), outer(sample.values)}), lone(0));
  }
  std::optional<Vector> shifted(const Vector& point, const Vector& shift) const final {
    return point + Gaussian{shift, Matrix::Zero(d_, d_)}.stored();
  }

 private:
  static Matrix outer(const Vector& x) { return times(x, x.transpose()); }
  static double squared_length(const Matrix& covariance, const Vector& x) {
    return times(inverse_of_lower(cholesky(covariance)), x).squaredNorm();
  }
  double log_normaliser(const Gaussian& p) const {
    return log_determinant(p.covariance) + static_cast<double>(d_) * std::log(2 * std::numbers::pi);
  }
  Vector inside(const Gaussian& p) const {
    return is_inside(p.stored()) ? p.stored() : nan_vector(d_ * (d_ + 1));
  }

  /// `factor` multiplies the entries off the diagonal.
  Vector packed(const Gaussian& parts, double factor = 1) const {
    Vector all(dimension());
    all.head(d_) = parts.mean;
    for (Index place = d_; const auto& [i, j] : triangle_)
      all[place++] = parts.covariance(i, j) * (i == j ? 1 : factor);
    return all;
  }
  Gaussian unpacked(const Vector& all, double factor = 1) const {
    Gaussian parts{all.head(d_), Matrix(d_, d_)};
    for (Index place = d_; const auto& [i, j] : triangle_)
      parts.covariance(i, j) = parts.covariance(j, i) = all[place++] * (i == j ? 1 : factor);
    return parts;
  }

  /// The matrix of a linear map of the vectors u at p.
  Matrix by_columns(const Vector& point,
                    const std::function<Vector(const Gaussian&, const Matrix&, const Gaussian&)>& map) const {
    const Gaussian p = Gaussian::from(point);
    const Matrix concentration = inverse_of_positive(p.covariance);
    Matrix all(dimension(), dimension());
    for (Index k = 0; k < dimension(); ++k)
      all.col(k) = map(p, concentration, unpacked(Vector::Unit(dimension(), k)));
    return all;
  }

  Index d_;
  std::vector<std::pair<Index, Index>> triangle_;
};

/// The normal family of one variable, whose source coordinates are the mean and the standard deviation.
class Normal final : public MultivariateNormal {
 public:
  Normal() : MultivariateNormal(1) {}

  Shape stored_shape() const override { return {2}; }
  Vector stored(const Vector& point) const override { return source(point); }
  Vector checked(const Operand& parameters) const override {
    Vector point = from_source(parameters.finite());
    if (!std::isnormal(point[0]))
      parameters.refuse(Status::not_positive,
                        fmt::format("has the standard deviation {}, which must lie from 1e-153 to 1e154",
                                    parameters.values[1]));
    return point;
  }
  Vector source(const Vector& point) const override { return Eigen::Vector2d(point[1], std::sqrt(point[0])); }
  Vector from_source(const Vector& source) const override {
    return Eigen::Vector2d(source[1] > 0 ? source[1] * source[1] : NAN, source[0]);
  }

  Matrix metric(const Vector& point) const override { return Matrix{{1, 0}, {0, 2}} / point[0]; }
  Matrix natural_jacobian(const Vector& point) const override {
    const double sigma = std::sqrt(point[0]);
    return Matrix{{sigma, -2 * point[1]}, {0, 1}} / (point[0] * sigma);
  }
  Vector symbols(const Vector& point, double alpha, const Vector& u, const Vector& v) const override {
    return Eigen::Vector2d(-(1 + alpha) * (u[0] * v[1] + u[1] * v[0]),
                           (1 - alpha) / 2 * u[0] * v[0] - (1 + 2 * alpha) * u[1] * v[1]) /
           std::sqrt(point[0]);
  }
};

}  // namespace

std::unique_ptr<Family> make_normal() { return std::make_unique<Normal>(); }
std::unique_ptr<Family> make_multivariate_normal(Index size) {
  return std::make_unique<MultivariateNormal>(size);
}

}  // namespace infogeo::geometry
