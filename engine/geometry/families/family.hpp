#pragma once

#include <functional>
#include <memory>

#include "engine/data/operand.hpp"
#include "engine/geometry/settings.hpp"

namespace infogeo::geometry {

/// An exponential family: p(x) = exp(C(x) + theta . T(x) - psi(theta)).
///
/// A `point` is a member in whatever form keeps most digits. Vectors and tensors are in the source
/// coordinates, the usual parameters, since the natural ones are badly conditioned where the mean is large.
class Family {
 public:
  virtual ~Family() = default;

  virtual Index dimension() const = 0;
  /// How users store the source parameters. A distribution may need more numbers than it has dimensions.
  virtual Shape stored_shape() const { return vector_shape(); }
  virtual Vector stored(const Vector& point) const { return point; }
  /// Throws an ItemFault unless they are a member's, or a limit's that is a distribution.
  virtual Vector checked(const Operand& parameters) const = 0;
  virtual bool is_inside(const Vector& point) const = 0;

  /// Each `from_` gives NaN outside its domain.
  virtual Vector source(const Vector& point) const { return point; }
  virtual Vector from_source(const Vector& source) const { return source; }
  virtual Vector natural(const Vector& point) const = 0;
  virtual Vector from_natural(const Vector& theta) const = 0;
  virtual Vector expectation(const Vector& point) const = 0;
  virtual Vector from_expectation(const Vector& eta) const = 0;

  /// psi, and its Legendre transform theta . eta - psi.
  virtual double cumulant(const Vector& point) const = 0;
  virtual double dual_potential(const Vector& point) const;

  /// These need a point that `is_inside`.
  virtual Matrix metric(const Vector& point) const = 0;
  /// The derivative of theta in the source coordinates.
  virtual Matrix natural_jacobian(const Vector& point) const = 0;
  /// The Christoffel symbols of the alpha-connection on two vectors, with the last index raised.
  virtual Vector symbols(const Vector& point, double alpha, const Vector& u, const Vector& v) const = 0;
  /// The logarithm of the family's volume, or 0 if that is infinite.
  virtual double log_volume() const { return 0; }

  /// KL(p, q) is the sum of p's `weights` times the difference of their `values`, where a weight is not 0.
  struct KlTerms {
    Vector values;
    Vector weights;
  };
  virtual KlTerms kl_terms(const Vector& point) const;
  /// False where those terms would cancel too much.
  virtual bool has_sound_kl_terms() const { return true; }
  virtual double kl(const Vector& p, const Vector& q) const;
  /// The logarithm of the integral of p^a q^(1 - a).
  virtual double log_affinity(const Vector& p, const Vector& q, double a) const = 0;
  /// The Fisher-Rao distance, if it is known without solving the geodesic equation.
  virtual std::optional<double> known_distance(const Vector& /*p*/, const Vector& /*q*/) const {
    return std::nullopt;
  }

  /// The geodesics of alpha = 1 and -1.
  virtual Vector exponential_between(const Vector& p, const Vector& q, double time) const;
  virtual Vector mixture_between(const Vector& p, const Vector& q, double time) const;

  /// A function of the logarithms of two densities at one outcome.
  using Integrand = std::function<double(double log_p, double log_q)>;
  /// The sum or integral of `f` over the outcomes; nothing if they have more than one dimension.
  virtual std::optional<double> integral(const Vector& /*p*/, const Vector& /*q*/,
                                         const Integrand& /*f*/) const {
    return std::nullopt;
  }

  /// T(x), and then C(x). Throws an ItemFault at an outcome that the family does not have.
  virtual Vector statistics(const Operand& sample) const = 0;
  /// The member whose samples are moved by `shift`; nothing if the family has no location.
  virtual std::optional<Vector> shifted(const Vector& /*point*/, const Vector& /*shift*/) const {
    return std::nullopt;
  }

  /// One parameter is a number, not a vector.
  Shape vector_shape() const { return has_one_parameter() ? Shape{} : Shape{dimension()}; }

 private:
  virtual bool has_one_parameter() const { return false; }
};

/// `size` counts the categories, or a sample's dimensions.
std::unique_ptr<Family> make_bernoulli();
std::unique_ptr<Family> make_categorical(Index size, RowRules rules);
std::unique_ptr<Family> make_poisson();
std::unique_ptr<Family> make_gamma();
std::unique_ptr<Family> make_beta();
std::unique_ptr<Family> make_dirichlet(Index size, RowRules rules);
std::unique_ptr<Family> make_normal();
std::unique_ptr<Family> make_multivariate_normal(Index size);

/// A log-concave density on the line, and roughly where it lies.
struct LineDensity {
  std::function<double(double)> logarithm;
  double centre;
  double width;
};

/// The integral of f(log p, log q), which may have a kink where they are equal.
double integrate_pair(const LineDensity& p, const LineDensity& q,
                      const std::function<double(double, double)>& f);

/// These solve the geodesic equation of an alpha-connection by shooting, and give NaN if that fails. Both
/// ends must lie inside the family. The first returns the velocity at `from` that reaches `to` in unit time.
Vector aim_geodesic(const Family& family, double alpha, const Vector& from, const Vector& to);
Vector geodesic_point(const Family& family, double alpha, const Vector& from, const Vector& to, double time);

}  // namespace infogeo::geometry
