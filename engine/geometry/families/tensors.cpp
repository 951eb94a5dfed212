// The commands that go through parameters row by row.

#include <fmt/format.h>

#include "engine/data/formula.hpp"
#include "engine/geometry/families/coordinates.hpp"
#include "engine/geometry/families/shooting.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {
namespace {

using FamilyOperation = FamilySettings::Operation;

Vector family_geodesic(const FamilySettings& settings, const FamilyCoordinates& coordinates,
                       const Operands& in) {
  const Family& family = coordinates.family();
  const bool is_flat = std::abs(settings.alpha) == 1;
  const auto read = [&](const Operand& end) {
    return is_flat ? coordinates.read(end) : coordinates.read_inside(end);
  };
  Vector p = read(in[0]);
  Vector q = read(in[1]);
  if (settings.at == 0 || settings.at == 1) return settings.at == 0 ? p : q;
  if (settings.alpha == 1) return family.exponential_between(p, q, settings.at);
  if (settings.alpha == -1) return family.mixture_between(p, q, settings.at);
  return geodesic_point(family, settings.alpha, p, q, settings.at);
}

Parts compute_in_family(const FamilySettings& settings, const FamilyCoordinates& coordinates,
                        const Operands& in) {
  const Family& family = coordinates.family();
  if (settings.operation == FamilyOperation::convert) {
    const Vector point = coordinates.read(in[0]);
    return {coordinates.in(settings.to).write(point), lone(family.cumulant(point)),
            lone(family.dual_potential(point))};
  }
  if (settings.operation == FamilyOperation::geodesic) {
    const Vector point = family_geodesic(settings, coordinates, in);
    if (!point.allFinite())
      no_result("was not found: the geodesic leaves the family, or the search for it did not converge");
    return {coordinates.write(point)};
  }
  const Vector point = coordinates.read_inside(in[0]);
  switch (settings.operation) {
    case FamilyOperation::connection:
      return {coordinates.connection(point, settings.alpha), coordinates.connection(point, -settings.alpha)};
    case FamilyOperation::jeffreys:
      return {lone(log_determinant(coordinates.fisher(point)) / 2 - family.log_volume())};
    case FamilyOperation::bound:
      return {flat(coordinates.inverse_fisher(point)) / static_cast<double>(settings.samples)};
    case FamilyOperation::gradient:
      return {times(coordinates.inverse_fisher(point), in[1].finite())};
    default:
      return {flat(coordinates.fisher(point))};
  }
}

}  // namespace

void FamilySettings::declare(SettingList& list) {
  const bool joins = operation == Operation::geodesic;
  list.argument(joins ? "from" : "parameters", first, "Of members of the family");
  if (joins) list.argument("to", second, "The same, or one for all");
  if (operation == Operation::gradient)
    list.argument("partials", second, "A function's derivative in each coordinate");
  list.output(output, "The results: .h5, .npy, .csv or .csv.gz").required();
  list.include(family);
  if (operation == Operation::convert)
    list.choice("to", to, {"source", "natural", "expectation"}, "The result's coordinates");
  if (joins || operation == Operation::connection)
    list.real("alpha", alpha, {-100, 100},
              "The connection: 0 is Fisher-Rao's, 1 the exponential and -1 the mixture one");
  if (joins) list.real("at", at, {-1e6, 1e6}, "The time: 0 at 'from', 1 at 'to'");
  if (operation == Operation::bound)
    list.integer("samples", samples, {1}, "How many independent ones an estimator sees");
  list.include(arrays);
}

ArrayResult run_family_operation(const FamilySettings& settings, Runtime& runtime) {
  const FamilyOperation operation = settings.operation;
  const Items first =
      FamilyCoordinates::open(settings.first, settings.family, false, settings.arrays, runtime.ranks());
  const FamilyCoordinates coordinates = FamilyCoordinates::of(settings.family, first);
  const Shape vector = coordinates.family().vector_shape();
  ItemFormula formula{{first}};
  if (!settings.second.empty()) {
    const bool of_vectors = operation == FamilyOperation::gradient;
    formula.inputs.push_back(FamilyCoordinates::open(settings.second, settings.family, of_vectors,
                                                     settings.arrays, runtime.ranks()));
    require_item_shape(formula.inputs[1], of_vectors ? vector : coordinates.shape(), first);
  }
  const Index n = coordinates.family().dimension();
  constexpr Index most_for_connections = 256;
  if (operation == FamilyOperation::connection && n > most_for_connections)
    throw InputError(fmt::format("{} has {} coordinates, and connections are written for up to {}",
                                 first.array().name(), n, most_for_connections));

  const std::array<std::pair<const char*, decltype(formula.parts)>, 7> forms = {{
      {"convert",
       {{"result", coordinates.in(settings.to).shape()}, {"cumulant", {}}, {"dual_potential", {}}}},
      {"fisher", {{"result", {n, n}}}},
      {"connection", {{"result", {n, n, n}}, {"dual", {n, n, n}}}},
      {"jeffreys", {{"result", {}}}},
      {"bound", {{"result", {n, n}}}},
      {"gradient", {{"result", vector}}},
      {"geodesic", {{"result", coordinates.shape()}}},
  }};
  const auto& [name, parts] = forms.at(static_cast<int>(operation));
  formula.parts = parts;
  formula.compute = [&](const Operands& in) { return compute_in_family(settings, coordinates, in); };
  formula.is_slow = operation == FamilyOperation::geodesic && std::abs(settings.alpha) != 1;
  formula.may_be_infinite = operation == FamilyOperation::convert || operation == FamilyOperation::geodesic;
  return apply_formula(formula, std::string("family ") + name, settings, runtime);
}

}  // namespace infogeo::geometry
