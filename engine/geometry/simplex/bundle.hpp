#pragma once

// The simplex as a statistical bundle (Pistone, 2013), and gradient flows on it. A vector at p is a score: a
// random variable with mean 0. These functions throw an ItemFault at a bad operand, and where there is no
// result.

#include <array>

#include "engine/data/operand.hpp"
#include "engine/geometry/user_function.hpp"
#include "engine/io/choices.hpp"

namespace infogeo::geometry {

enum class FlatConnection { exponential, mixture };
constexpr auto names_of(FlatConnection /*unused*/) { return std::array{"exponential", "mixture"}; }

/// 4 sum p^2 (1 - p)
double polarization(const Vector& p);
/// The score of a curve through p: its velocity divided by p.
Vector score_of_velocity(const Vector& p, const Operand& velocity);
/// A function's partial derivatives, less their mean under p.
Vector statistical_gradient(const Vector& p, const Operand& partials);
Vector transport_score(const Vector& p, const Vector& q, const Operand& score, FlatConnection connection);
/// With `is_signed`, a mixture geodesic may leave the simplex.
Vector flat_geodesic(const Vector& p, const Vector& q, double time, FlatConnection connection,
                     bool is_signed);

struct FlowOptions {
  double time = 1;
  Index samples = 0;  // evenly spaced times after the start, at which the path is kept
  bool ascend = false;
};

enum class SimplexObjective { polarization, entropy };
constexpr auto names_of(SimplexObjective /*unused*/) { return std::array{"polarization", "entropy"}; }

struct SimplexFlow {
  Vector end;
  Vector path;  // its points, end to end
};

/// Follows dp/dt = -p (f'(p) - E f'(p)). Without a built-in f, `users` gives f's partial derivatives or its
/// value.
SimplexFlow simplex_flow(const Vector& start, std::optional<SimplexObjective> built_in,
                         const UserFunction& users, const FlowOptions& options);

enum class PolytopeGradient { natural, plain };
constexpr auto names_of(PolytopeGradient /*unused*/) { return std::array{"natural", "plain"}; }

struct PolytopeFlow {
  Vector means;    // of the statistics, at the end
  Vector natural;  // the parameters at the end
  Vector value;    // E f at the end
  Vector path;     // the means at each time
  Vector values;   // E f at each time
};

/// Follows the gradient of E f in an exponential family on finitely many states (Malago and Pistone, 2015).
/// `statistics` has a row for each state, and `f` a value. The flow begins at the natural parameters `start`,
/// or at 0 if that is null.
PolytopeFlow polytope_flow(const Operand& statistics, const Operand& f, const Operand* start,
                           PolytopeGradient gradient, const FlowOptions& options);

}  // namespace infogeo::geometry
