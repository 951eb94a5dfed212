#include "engine/geometry/simplex/bundle.hpp"

#include "engine/geometry/detail/ode.hpp"
#include "engine/geometry/simplex/point.hpp"
#include "engine/io/errors.hpp"
#include "kernels/distributions/simplex_operations.hpp"

namespace infogeo::geometry {
namespace {

Vector divided_on_support(const Vector& x, const Vector& p) {
  for (Index j = 0; j < p.size(); ++j) {
    if (p[j] == 0 && x[j] != 0)
      no_result(fmt::format("is not defined: it would move state {}, whose probability is 0", j));
  }
  return (p.array() == 0).select(0, x.cwiseQuotient(p));
}

/// The states at evenly spaced times, the start and the end among them.
std::vector<Vector> follow_field(const Field& gradient, const Vector& start, const FlowOptions& options,
                                 double tolerance) {
  constexpr Index most_steps = 100000;
  const Index legs = std::max<Index>(options.samples, 1);
  const double leg = options.time / static_cast<double>(legs);
  std::vector<Vector> states = {start};
  while (std::ssize(states) <= legs) {
    states.push_back(integrate(gradient, states.back(), options.ascend ? leg : -leg, tolerance, most_steps));
    if (!states.back().allFinite())
      no_result(
          fmt::format("does not reach the time {:.6g}: the flow blows up, its gradient is not finite, or it "
                      "needs over {} steps",
                      leg * static_cast<double>(states.size() - 1), most_steps));
  }
  return states;
}

Vector end_to_end(const std::vector<Vector>& states, const Field& show) {
  std::vector<double> all;
  for (const Vector& state : states) {
    const Vector shown = show(state);
    all.insert(all.end(), shown.begin(), shown.end());
  }
  return Vector::Map(all.data(), std::ssize(all));
}

/// A function on the simplex, from its partial derivatives or its values alone.
class SimplexFunction {
 public:
  SimplexFunction(std::optional<SimplexObjective> built_in, const UserFunction& users)
      : built_in_(built_in), users_(users) {}

  double tolerance_at(const Vector& p) const { return users_ && ask(p).size() == 1 ? 1e-8 : 1e-12; }

  /// The partial derivatives, up to a constant. Where p is 0 they may be anything.
  Vector partials(const Vector& p) const {
    if (built_in_ == SimplexObjective::polarization) return 8 * p.array() - 12 * p.array().square();
    if (built_in_ == SimplexObjective::entropy) return -p.array().abs().log();
    const Vector answer = ask(p);
    return answer.size() == 1 ? differences(p, answer[0]) : answer;
  }

 private:
  Vector ask(const Vector& p) const {
    const std::vector<double> answer = users_(std::span(p.data(), p.size()));
    if (answer.size() != 1 && std::ssize(answer) != p.size())
      throw input_error(
          "the function gave {} numbers, but its value or its {} partial derivatives are needed",
          answer.size(), p.size());
    return Vector::Map(answer.data(), std::ssize(answer));
  }

  /// The derivative towards each vertex, from points of the simplex alone.
  Vector differences(const Vector& p, double value) const {
    Vector slopes = Vector::Zero(p.size());
    for (Index j = 0; j < p.size(); ++j) {
      if (p[j] == 0) continue;
      const auto towards = [&](double t) { return ask((1 - t) * p + t * Vector::Unit(p.size(), j))[0]; };
      const double h = 1e-5 * std::max(std::abs(p[j]), 1e-2);
      const double rise =
          std::abs(p[j]) > h ? towards(h) - towards(-h) : 4 * towards(h) - towards(2 * h) - 3 * value;
      slopes[j] = rise / (2 * h);
    }
    return slopes;
  }

  std::optional<SimplexObjective> built_in_;
  const UserFunction& users_;
};

/// The plain gradient in the natural parameters is Cov(T, f). The natural one is the regression of f on T,
/// which stays accurate near a vertex, where the Fisher matrix itself is singular to rounding.
Vector polytope_gradient(const Matrix& statistics, const Vector& values, const Vector& theta, bool natural) {
  const Vector logarithms = times(statistics, theta);
  Index top = 0;
  const double most = logarithms.maxCoeff(&top);
  const Vector p = softmax(natural ? Vector(logarithms.cwiseMax(most - 500)) : logarithms);
  Matrix both(p.size(), theta.size() + 1);
  both << statistics, values;
  both.rowwise() -= both.row(top).eval();
  both.rowwise() -= times(p.transpose(), both).row(0);
  both = p.cwiseSqrt().asDiagonal() * both;
  const Matrix weighted = both.leftCols(theta.size());
  return natural ? least_squares(weighted, both.rightCols(1))
                 : times(weighted.transpose(), both.rightCols(1));
}

}  // namespace

double polarization(const Vector& p) { return 4 * (p.array().square() * (1 - p.array())).sum(); }

Vector score_of_velocity(const Vector& p, const Operand& velocity) {
  return divided_on_support(checked_velocity(velocity), p);
}

Vector statistical_gradient(const Vector& p, const Operand& partials) {
  return partials.finite().array() - p.dot(partials.values);
}

Vector transport_score(const Vector& p, const Vector& q, const Operand& score, FlatConnection connection) {
  const Vector& values = score.finite();
  if (std::abs(p.dot(values)) >
      unit_sum_tolerance * p.cwiseProduct(values).cwiseAbs().sum() + 8 * score.epsilon)
    score.refuse(Status::not_tangent,
                 fmt::format("has the mean {:.6g} at its point, but a score's is 0", p.dot(values)));
  return connection == FlatConnection::mixture ? divided_on_support(p.cwiseProduct(values), q)
                                               : Vector(values.array() - q.dot(values));
}

Vector flat_geodesic(const Vector& p, const Vector& q, double time, FlatConnection connection,
                     bool is_signed) {
  const bool by_mixture = connection == FlatConnection::mixture;
  if (!by_mixture && is_signed) throw input_error("{} needs {}", key("signed"), key("connection", "mixture"));
  if (!by_mixture) return exponential_geodesic(p, q, time);
  Vector point = (1 - time) * p + time * q;
  if (point.minCoeff() < 0 && !is_signed)
    no_result(fmt::format("leaves the simplex\n{} allows that.", key("signed")));
  return point;
}

// The state is log |p|, so that no entry changes its sign or leaves 0.
SimplexFlow simplex_flow(const Vector& start, std::optional<SimplexObjective> built_in,
                         const UserFunction& users, const FlowOptions& options) {
  const SimplexFunction function(built_in, users);
  const Vector signs = start.array().sign();
  const auto point = [&](const Vector& state) -> Vector {
    const Vector p = signs.cwiseProduct(softmax((signs.array() == 0).select(-HUGE_VAL, state)));
    return p.sum() > 1e-6 ? Vector(p / p.sum()) : nan_vector(p.size());
  };
  const Field gradient = [&](const Vector& state) -> Vector {
    Vector p = point(state);
    if (!p.allFinite()) return p;
    p = signs.cwiseProduct(p.cwiseAbs().cwiseMax(1e-300));  // the function may have no derivative at 0
    const Vector partials = function.partials(p);
    return (signs.array() == 0).select(0, partials.array() - expectation_of(partials, p));
  };
  const Vector logarithms = start.unaryExpr([](double x) { return x == 0 ? 0 : std::log(std::abs(x)); });
  if (!gradient(logarithms).allFinite())
    no_result("is not defined: the function's gradient there is not finite");
  const std::vector<Vector> states =
      follow_field(gradient, logarithms, options, function.tolerance_at(start));
  return {point(states.back()), end_to_end(states, point)};
}

PolytopeFlow polytope_flow(const Operand& statistics, const Operand& f, const Operand* start,
                           PolytopeGradient gradient, const FlowOptions& options) {
  const Vector& values = f.finite();
  const Matrix table = unflat(statistics.finite(), values.size());
  if (rank_of(table.rowwise() - table.row(0)) < table.cols())
    statistics.refuse(Status::not_positive,
                      "has a column that is constant, or an affine function of the others\nLeave it out.");
  const Vector first = start != nullptr ? start->finite() : Vector(Vector::Zero(table.cols()));
  const Field field = [&](const Vector& theta) {
    return polytope_gradient(table, values, theta, gradient == PolytopeGradient::natural);
  };
  const std::vector<Vector> states = follow_field(field, first, options, 1e-11);
  const Field mean = [&](const Vector& theta) {
    return times(table.transpose(), softmax(times(table, theta)));
  };
  const Field value = [&](const Vector& theta) { return lone(values.dot(softmax(times(table, theta)))); };
  return {mean(states.back()), states.back(), value(states.back()), end_to_end(states, mean),
          end_to_end(states, value)};
}

}  // namespace infogeo::geometry
