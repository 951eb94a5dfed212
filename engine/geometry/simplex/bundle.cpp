#include "engine/geometry/simplex/bundle.hpp"

#include <fmt/format.h>

#include "engine/data/formula.hpp"
#include "engine/geometry/simplex/point.hpp"
#include "kernels/core/error.hpp"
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

Vector carried_score(const Vector& p, const Vector& q, const Operand& operand, bool by_mixture) {
  const Vector& score = operand.finite();
  if (std::abs(p.dot(score)) >
      unit_sum_tolerance * p.cwiseProduct(score).cwiseAbs().sum() + 8 * operand.epsilon)
    operand.refuse(Status::not_tangent,
                   fmt::format("has the mean {:.6g} at its point, but a score's is 0", p.dot(score)));
  return by_mixture ? divided_on_support(p.cwiseProduct(score), q) : Vector(score.array() - q.dot(score));
}

Vector compute_on_bundle(const BundleSettings& settings, const Operands& in) {
  using enum BundleSettings::Operation;
  const Vector p = checked_probabilities(in[0], settings.rules);
  if (settings.operation == polarization) return lone(4 * (p.array().square() * (1 - p.array())).sum());
  if (settings.operation == score) return divided_on_support(checked_velocity(in[1]), p);
  if (settings.operation == gradient) return in[1].finite().array() - p.dot(in[1].values);

  const Vector q = checked_probabilities(in[1], settings.rules);
  const bool by_mixture = settings.connection == "mixture";
  if (settings.operation == transport) return carried_score(p, q, in[2], by_mixture);
  if (!by_mixture && settings.rules.is_signed)
    throw InputError(fmt::format("{} needs {}", key("signed"), key("connection", "mixture")));
  if (!by_mixture) return exponential_geodesic(p, q, settings.at);
  Vector point = (1 - settings.at) * p + settings.at * q;
  if (point.minCoeff() < 0 && !settings.rules.is_signed)
    no_result(fmt::format("leaves the simplex\n{} allows that.", key("signed")));
  return point;
}

}  // namespace

void BundleSettings::declare(SettingList& list) {
  const bool joins = operation == Operation::geodesic || operation == Operation::transport;
  list.argument(joins ? "from" : "points", inputs[0], "Rows of probabilities");
  if (joins) list.argument("to", inputs[1], "Rows of probabilities");
  if (operation == Operation::score)
    list.argument("velocities", inputs[1], "Of curves through them; each sums to 0");
  if (operation == Operation::gradient)
    list.argument("partials", inputs[1], "A function's derivative in each probability");
  if (operation == Operation::transport)
    list.argument("scores", inputs[2], "Random variables whose mean at 'from' is 0");
  list.output(output, "The results: .h5, .npy, .csv or .csv.gz").required();
  if (joins)
    list.choice("connection", connection, {"exponential", "mixture"},
                "Fisher-Rao's is in 'manifold', with --on simplex");
  if (operation == Operation::geodesic) list.real("at", at, {-1e6, 1e6}, "The time: 0 at 'from', 1 at 'to'");
  rules.declare(list, true);
  list.include(arrays);
}

ArrayResult run_bundle_operation(const BundleSettings& settings, Runtime& runtime) {
  ItemFormula formula;
  for (const std::string& name : given({settings.inputs.begin(), settings.inputs.end()})) {
    formula.inputs.emplace_back(name, ArrayForm{.item_rank = 1}, settings.arrays, runtime.ranks());
    formula.inputs.front().require_like(formula.inputs.back());
  }
  const bool is_number = settings.operation == BundleSettings::Operation::polarization;
  formula.parts = {{"result", is_number ? Shape{} : formula.inputs[0].array().item_shape()}};
  formula.compute = [&](const Operands& in) -> Parts { return {compute_on_bundle(settings, in)}; };
  const std::array names = {"score", "gradient", "geodesic", "transport", "polarization"};
  return apply_formula(formula, std::string("simplex ") + names.at(static_cast<int>(settings.operation)),
                       settings, runtime);
}

}  // namespace infogeo::geometry
