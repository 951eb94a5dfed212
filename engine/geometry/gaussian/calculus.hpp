#pragma once

// The Fisher metric's calculus on Gaussians, and the exponential manifold of centred ones (Pistone, 2013).
// Operands are items as users store them. These functions check them, and throw an ItemFault at a bad one.

#include "engine/data/operand.hpp"
#include "engine/geometry/gaussian/point.hpp"
#include "engine/geometry/simplex/bundle.hpp"

namespace infogeo::geometry {

double gaussian_inner(const Operand& point, const Operand& first, const Operand& second);
/// The Riemannian gradient of a function, from its derivative in each entry of the point.
Gaussian gaussian_gradient(const Operand& point, const Operand& partials);
/// Levi-Civita's derivative of a field along a curve. `rate` is the field's plain derivative in time.
Vector gaussian_derivative(const Operand& point, const Operand& velocity, const Operand& field,
                           const Operand& rate);

/// Gaussians N(0, S). A vector at one is the symmetric V of the score x -> tr(V (x x^T - S)) / 2.
class CentredGaussians {
 public:
  /// With `as_concentrations`, a point is stored as the inverse of S.
  explicit CentredGaussians(bool as_concentrations) : as_concentrations_(as_concentrations) {}

  /// The exponential chart at `base`, and its inverse.
  Matrix to_chart(const Operand& base, const Operand& point) const;
  Matrix from_chart(const Operand& base, const Operand& vector) const;
  Matrix transport(const Operand& from, const Operand& to, const Operand& vector,
                   FlatConnection connection) const;
  double score(const Operand& base, const Operand& vector, const Operand& sample) const;

 private:
  Matrix covariance_of(const Operand& point) const;
  Matrix concentration_of(const Operand& point) const;

  bool as_concentrations_;
};

}  // namespace infogeo::geometry
