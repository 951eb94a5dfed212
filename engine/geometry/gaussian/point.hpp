#pragma once

// One Gaussian, or one tangent vector, on the host.

#include <span>

#include "engine/data/operand.hpp"
#include "engine/geometry/settings.hpp"
#include "engine/io/array/array_reader.hpp"

namespace infogeo::geometry {

/// A mean and a covariance, or their rates of change.
struct Gaussian {
  Vector mean;
  Matrix covariance;

  /// From and to the (d, d + 1) matrix that users store.
  static Gaussian from(const Vector& stored);
  Vector stored() const;
};

/// The d of an array's (d, d + 1) items. Throws at any other shape.
int gaussian_order(const ArrayReader& points);

/// These throw an ItemFault at a bad item.
Matrix checked_symmetric(const Operand& matrix);
Matrix checked_positive(const Operand& matrix);
Gaussian checked_gaussian(const Operand& point);
Gaussian checked_gaussian_vector(const Operand& vector);

/// Says why an item was refused, as Manifold::explain does.
std::string explain_gaussian(std::span<const double> item, Status status, double epsilon,
                             std::optional<Regularisation> regularisation);

/// The Christoffel symbols of the exponential and the mixture connection on two vectors. Their mean is
/// Levi-Civita's (Skovgaard, 1984).
Gaussian exponential_symbols(const Matrix& concentration, const Gaussian& u, const Gaussian& v);
Gaussian mixture_symbols(const Gaussian& u, const Gaussian& v);

}  // namespace infogeo::geometry
