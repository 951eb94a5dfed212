#include "engine/geometry/simplex/flows.hpp"

#include <fmt/format.h>

#include "engine/data/formula.hpp"
#include "engine/geometry/detail/ode.hpp"
#include "engine/geometry/simplex/point.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {
namespace {

/// The states at the course's even times, the start and the end among them.
std::vector<Vector> descend(const Field& gradient, const Vector& start, const Course& course,
                            double tolerance) {
  constexpr Index most_steps = 100000;
  const Index legs = std::max<Index>(course.samples, 1);
  const double leg = course.time / static_cast<double>(legs);
  std::vector<Vector> states = {start};
  while (std::ssize(states) <= legs) {
    states.push_back(integrate(gradient, states.back(), course.ascend ? leg : -leg, tolerance, most_steps));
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
  SimplexFunction(std::string name, UserFunction users) : name_(std::move(name)), users_(std::move(users)) {}

  double tolerance_at(const Vector& p) const { return users_ && ask(p).size() == 1 ? 1e-8 : 1e-12; }

  /// Up to a constant. Where p is 0 they may be anything.
  Vector partials(const Vector& p) const {
    if (name_ == "polarization") return 8 * p.array() - 12 * p.array().square();
    if (name_ == "entropy") return -p.array().abs().log();
    const Vector answer = ask(p);
    return answer.size() == 1 ? differences(p, answer[0]) : answer;
  }

 private:
  Vector ask(const Vector& p) const {
    const std::vector<double> answer = users_(std::span(p.data(), p.size()));
    if (answer.size() != 1 && std::ssize(answer) != p.size())
      throw InputError(
          fmt::format("the function gave {} numbers, but its value or its {} partial derivatives are needed",
                      answer.size(), p.size()));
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

  std::string name_;
  UserFunction users_;
};

/// The state is log |p|, so that no entry changes its sign or leaves 0.
Parts flow_from(const Vector& start, const SimplexFunction& function, const Course& course) {
  const Vector signs = start.array().sign();
  const auto point = [&](const Vector& state) -> Vector {
    const Vector p = signs.cwiseProduct(softmax((signs.array() == 0).select(-HUGE_VAL, state)));
    return p.sum() > 1e-6 ? Vector(p / p.sum()) : not_numbers(p.size());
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
  const std::vector<Vector> states = descend(gradient, logarithms, course, function.tolerance_at(start));
  return {point(states.back()), end_to_end(states, point)};
}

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

Parts polytope_flow_of(const Operands& in, const PolytopeSettings& settings) {
  const Vector& values = in[1].finite();
  const Matrix statistics = unflat(in[0].finite(), values.size());
  if (rank_of(statistics.rowwise() - statistics.row(0)) < statistics.cols())
    in[0].refuse(Status::not_positive,
                 "has a column that is constant, or an affine function of the others\nLeave it out.");
  const Vector start = in.size() > 2 ? in[2].finite() : Vector(Vector::Zero(statistics.cols()));
  const Field gradient = [&](const Vector& theta) {
    return polytope_gradient(statistics, values, theta, settings.gradient == "natural");
  };
  const std::vector<Vector> states = descend(gradient, start, settings.course, 1e-11);
  const Field mean = [&](const Vector& theta) {
    return times(statistics.transpose(), softmax(times(statistics, theta)));
  };
  const Field value = [&](const Vector& theta) {
    return lone(values.dot(softmax(times(statistics, theta))));
  };
  return {mean(states.back()), states.back(), value(states.back()), end_to_end(states, mean),
          end_to_end(states, value)};
}

}  // namespace

void Course::declare(SettingList& list) {
  list.real("time", time, {0, 1e9}, "For how long the flow runs");
  list.integer("samples", samples, {0, 1'000'000},
               "Also write the /path, at the start and this many even times after it");
  list.flag("ascend", ascend, "Follow the gradient uphill");
}

void FlowSettings::declare(SettingList& list) {
  list.argument("points", points, "Rows of probabilities, where the flows start");
  list.output(output, "Where they end: .h5, .npy, .csv or .csv.gz").required();
  list.choice("objective", objective, {"polarization", "entropy"}, "A built-in function").by_default("none");
  function.declare(list,
                   "Or a program that answers each line of probabilities with its function's partial "
                   "derivatives, or its value");
  list.include(course);
  rules.declare(list, true);
  list.include(arrays);
}

void PolytopeSettings::declare(SettingList& list) {
  list.argument("statistics", statistics, "A row for each state, and a column for each sufficient statistic");
  list.argument("values", values, "A function's value at each state");
  list.output(output,
              "The statistics' means at the end, the /natural parameters and the mean /value: .h5, .npy, "
              ".csv or .csv.gz")
      .required();
  list.text("start", start, "ARRAY", "Natural parameters, a row for each flow")
      .by_default("0, the uniform distribution");
  list.choice("gradient", gradient, {"natural", "plain"}, "In the natural parameters");
  list.include(course);
  list.include(arrays);
}

ArrayResult follow_flow(const FlowSettings& settings, Runtime& runtime) {
  if (settings.objective.empty() != settings.function.is_given())
    throw InputError(fmt::format("give one function: {}, or {}", key("objective"), key("command")));
  const Items points(settings.points, {.item_rank = 1}, settings.arrays, runtime.ranks());
  const Index states = points.array().item_size();
  if (states < 2)
    throw InputError(
        fmt::format("the rows of {} have one entry, and a flow needs 2 or more", points.array().name()));
  const SimplexFunction function(settings.objective, settings.function.open(runtime));
  ItemFormula formula{{points}, {{"result", {states}}}};
  if (settings.course.samples > 0) formula.parts.push_back({"path", {settings.course.samples + 1, states}});
  formula.compute = [&](const Operands& in) {
    return flow_from(checked_probabilities(in[0], settings.rules), function, settings.course);
  };
  formula.is_slow = true;
  formula.needs_main_thread = settings.function.is_given();
  return apply_formula(formula, "simplex flow", settings, runtime);
}

ArrayResult follow_polytope_flow(const PolytopeSettings& settings, Runtime& runtime) {
  const Items statistics(settings.statistics, {.item_rank = 2}, settings.arrays, runtime.ranks());
  const Index n = statistics.array().item_shape()[1];
  ItemFormula formula{{statistics}, {{"result", {n}}, {"natural", {n}}, {"value", {}}}};
  const auto add_rows = [&](const std::string& name, Index width) {
    Items rows(name, {.item_rank = 1}, settings.arrays, runtime.ranks());
    const bool is_column = width > 1 && rows.array().item_size() == 1 && rows.size() == width;
    if (is_column) rows = Items(name, {.item_rank = 2}, settings.arrays, runtime.ranks());
    if (!is_column) require_item_shape(rows, {width}, statistics);
    formula.inputs.push_back(rows);
  };
  add_rows(settings.values, statistics.array().item_shape()[0]);
  if (!settings.start.empty()) add_rows(settings.start, n);
  if (const Index times = settings.course.samples + 1; times > 1)
    formula.parts.insert(formula.parts.end(), {{"path", {times, n}}, {"values", {times}}});
  formula.compute = [&](const Operands& in) { return polytope_flow_of(in, settings); };
  formula.is_slow = true;
  return apply_formula(formula, "simplex polytope", settings, runtime);
}

}  // namespace infogeo::geometry
