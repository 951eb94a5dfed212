#pragma once

// Exponential families (Amari and Nagaoka, 2000): their coordinates, tensors, divergences and estimates.
// A new family implements Family, and is named in FamilyKind and make_family.

#include <array>

#include "engine/data/items.hpp"
#include "engine/geometry/families/family.hpp"
#include "engine/geometry/operations.hpp"
#include "engine/geometry/user_function.hpp"
#include "engine/io/choices.hpp"

namespace infogeo::geometry {

enum class FamilyKind {
  bernoulli,
  categorical,
  poisson,
  gamma,
  beta,
  dirichlet,
  normal,
  multivariate_normal
};
constexpr auto names_of(FamilyKind /*unused*/) {
  return std::array{"bernoulli", "categorical", "poisson", "gamma",
                    "beta",      "dirichlet",   "normal",  "multivariate-normal"};
}

/// The source parameters are a family's usual ones, such as a shape and a rate.
enum class CoordinateSystem { source, natural, expectation };
constexpr auto names_of(CoordinateSystem /*unused*/) {
  return std::array{"source", "natural", "expectation"};
}

struct FamilyOptions {
  FamilyKind kind = FamilyKind::bernoulli;
  CoordinateSystem coordinates = CoordinateSystem::source;
  RowRules rules;
};

/// A family in one of its three coordinate systems.
class FamilyCoordinates {
 public:
  /// `size` counts the categories, or a sample's dimensions. `name` is the data's name in messages.
  FamilyCoordinates(const FamilyOptions& options, Index size, const std::string& name);
  /// Takes the size from an array of parameters. Throws unless the family has parameters of that shape.
  FamilyCoordinates(const FamilyOptions& options, const ArrayReader& parameters);

  const Family& family() const { return *family_; }
  FamilyKind kind() const { return kind_; }
  CoordinateSystem system() const { return system_; }
  FamilyCoordinates in(CoordinateSystem system) const;
  Shape shape() const {
    return system_ == CoordinateSystem::source ? family_->stored_shape() : family_->vector_shape();
  }

  /// These throw an ItemFault at a bad item.
  Vector read(const Operand& parameters) const;
  Vector read_inside(const Operand& parameters) const;
  Vector write(const Vector& point) const;

  /// The derivative of the source coordinates in these, and its inverse.
  Matrix frame(const Vector& point) const;
  Matrix coframe(const Vector& point) const;
  Matrix fisher(const Vector& point) const {
    return congruent(frame(point).transpose(), family_->metric(point));
  }
  Matrix inverse_fisher(const Vector& point) const {
    return congruent(coframe(point), inverse_of_positive(family_->metric(point)));
  }
  /// The symbols Gamma_ij,k of the alpha-connection.
  Vector connection(const Vector& point, double alpha) const;
  /// The logarithm of Jeffreys' prior, normalised if the family's volume is finite.
  double log_jeffreys(const Vector& point) const {
    return log_determinant(fisher(point)) / 2 - family_->log_volume();
  }
  /// The least covariance of an unbiased estimator that sees this many samples.
  Matrix cramer_rao_bound(const Vector& point, Index samples) const {
    return inverse_fisher(point) / static_cast<double>(samples);
  }
  Vector natural_gradient(const Vector& point, const Vector& partials) const {
    return times(inverse_fisher(point), partials);
  }
  /// The parameters at `time` on the alpha-connection's geodesic. Throws an ItemFault if none are found.
  Vector geodesic(const Operand& from, const Operand& to, double alpha, double time) const;

 private:
  std::shared_ptr<const Family> family_;
  FamilyKind kind_;
  CoordinateSystem system_;
};

/// The exponential and the mixture connection, whose geodesics have closed forms.
inline bool is_flat_connection(double alpha) { return std::abs(alpha) == 1; }

enum class DivergenceKind {
  kl,
  bregman,
  alpha,
  hellinger,
  chi_squared,
  jensen_shannon,
  total_variation,
  f,
  fisher_rao
};
constexpr auto names_of(DivergenceKind /*unused*/) {
  return std::array{"kl",          "bregman",        "alpha",           "hellinger",
                    "chi-squared", "jensen-shannon", "total-variation", "f",
                    "fisher-rao"};
}

struct DivergenceOptions {
  DivergenceKind kind = DivergenceKind::kl;
  double alpha = 0;  // for DivergenceKind::alpha
  UserFunction f;    // for DivergenceKind::f
};

/// Writes the divergences between the members in two arrays of parameters. Collective.
ArrayResult compare_members(const FamilyCoordinates& coordinates, const DivergenceOptions& options,
                            const RowInputs& inputs, const Comparison& comparison, Runtime& runtime);

struct FamilyFit {
  Vector parameters;
  Matrix covariance;          // the Cramer-Rao bound; NaN on the family's boundary
  double log_likelihood = 0;  // the mean over the samples
  double gradient_norm = 0;
  std::vector<BadItem> bad;
};

/// One more than the largest whole number among the samples, and at least 2. Collective.
Index count_categories(const Items& samples, const Ranks& ranks);
/// The maximum-likelihood estimate. Collective.
FamilyFit fit_family(const FamilyCoordinates& coordinates, const Items& samples, bool skips_bad_items,
                     Runtime& runtime);

}  // namespace infogeo::geometry
