#pragma once

// One row of probabilities, on the host.

#include <span>

#include "engine/data/operand.hpp"
#include "engine/geometry/settings.hpp"

namespace infogeo::geometry {

/// Returns the row with a sum of 1. Throws an ItemFault at a bad item.
Vector checked_probabilities(const Operand& row, RowRules rules);
/// Returns the row. Throws an ItemFault unless its sum is 0.
Vector checked_velocity(const Operand& row);
Status judge_velocity(const Vector& row, double epsilon);

/// Says why a point or a velocity was refused, as Manifold::explain does.
std::string explain_probabilities(std::span<const double> row, Status status);

/// The sum of p x over the states whose p is not 0, whatever x is at the others.
double expectation_of(const Vector& x, const Vector& p);

/// Proportional to p^(1 - time) q^time. Throws an ItemFault where that has no limit.
Vector exponential_geodesic(const Vector& p, const Vector& q, double time);

double simplex_distance(const Vector& p, const Vector& q);

}  // namespace infogeo::geometry
