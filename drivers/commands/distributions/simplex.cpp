
#include <array>

#include "drivers/commands/array_report.hpp"
#include "drivers/commands/geometry/options.hpp"
#include "engine/data/formula.hpp"
#include "engine/geometry/simplex/bundle.hpp"
#include "engine/geometry/simplex/point.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::drivers {
namespace {

struct BundleSettings {
  enum class Operation { score, gradient, geodesic, transport, polarization };

  Operation operation = Operation::score;
  std::string name;  // the command's
  std::array<Source, 3> inputs;
  geometry::FlatConnection connection = geometry::FlatConnection::exponential;
  double at = 0.5;
  geometry::RowRules rules;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list) {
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
    if (joins) list.choice("connection", connection, "Fisher-Rao's is in 'manifold', with --on simplex");
    if (operation == Operation::geodesic)
      list.real("at", at, {-1e6, 1e6}, "The time: 0 at 'from', 1 at 'to'");
    list.include(rules, true);
    list.include(arrays);
  }
};

Vector compute_on_bundle(const BundleSettings& settings, const Operands& in) {
  using enum BundleSettings::Operation;
  const Vector p = geometry::checked_probabilities(in[0], settings.rules);
  if (settings.operation == polarization) return lone(geometry::polarization(p));
  if (settings.operation == score) return geometry::score_of_velocity(p, in[1]);
  if (settings.operation == gradient) return geometry::statistical_gradient(p, in[1]);
  const Vector q = geometry::checked_probabilities(in[1], settings.rules);
  if (settings.operation == transport) return geometry::transport_score(p, q, in[2], settings.connection);
  return geometry::flat_geodesic(p, q, settings.at, settings.connection, settings.rules.is_signed);
}

ArrayResult run_bundle_operation(const BundleSettings& settings, Runtime& runtime) {
  ItemFormula formula;
  for (const Source& source : settings.inputs) {
    if (source.empty()) continue;
    formula.inputs.emplace_back(source, ArrayForm{.item_rank = 1}, settings.arrays, runtime.ranks());
    formula.inputs.front().require_like(formula.inputs.back());
  }
  const bool is_number = settings.operation == BundleSettings::Operation::polarization;
  formula.parts = {{"result", is_number ? Shape{} : formula.inputs[0].array().item_shape()}};
  formula.compute = [&](const Operands& in) -> Parts { return {compute_on_bundle(settings, in)}; };
  return apply_formula(formula, settings.name, settings, runtime);
}

void declare_flow(SettingList& list, geometry::FlowOptions& flow) {
  list.real("time", flow.time, {0, 1e9}, "For how long the flow runs");
  list.integer("samples", flow.samples, {0, 1'000'000},
               "Also write the /path, at the start and this many even times after it");
  list.flag("ascend", flow.ascend, "Follow the gradient uphill");
}

struct FlowSettings {
  Source points;
  std::optional<geometry::SimplexObjective> objective;
  geometry::UserFunctionSettings function;
  geometry::FlowOptions flow;
  geometry::RowRules rules;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list) {
    list.argument("points", points, "Rows of probabilities, where the flows start");
    list.output(output, "Where they end: .h5, .npy, .csv or .csv.gz").required();
    list.choice("objective", objective, "A built-in function").by_default("none");
    list.include(function,
                 "Or a program that answers each line of probabilities with its function's partial "
                 "derivatives, or its value");
    declare_flow(list, flow);
    list.include(rules, true);
    list.include(arrays);
  }
};

ArrayResult follow_flow(const FlowSettings& settings, Runtime& runtime) {
  if (settings.objective.has_value() == settings.function.is_given())
    throw input_error("give one function: {}, or {}", key("objective"), key("command"));
  const Items points(settings.points, {.item_rank = 1}, settings.arrays, runtime.ranks());
  const Index states = points.array().item_size();
  if (states < 2)
    throw input_error("the rows of {} have one entry, and a flow needs 2 or more", points.array().name());
  const geometry::UserFunction function = settings.function.open(runtime);
  ItemFormula formula{{points}, {{"result", {states}}}};
  if (settings.flow.samples > 0) formula.parts.push_back({"path", {settings.flow.samples + 1, states}});
  formula.compute = [&](const Operands& in) {
    const Vector start = geometry::checked_probabilities(in[0], settings.rules);
    auto [end, path] = geometry::simplex_flow(start, settings.objective, function, settings.flow);
    return Parts{std::move(end), std::move(path)};
  };
  formula.is_slow = true;
  formula.needs_main_thread = settings.function.is_given();
  return apply_formula(formula, "simplex flow", settings, runtime);
}

struct PolytopeSettings {
  Source statistics;
  Source values;
  Source start;
  geometry::PolytopeGradient gradient = geometry::PolytopeGradient::natural;
  geometry::FlowOptions flow;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list) {
    list.argument("statistics", statistics,
                  "A row for each state, and a column for each sufficient statistic");
    list.argument("values", values, "A function's value at each state");
    list.output(output,
                "The statistics' means at the end, the /natural parameters and the mean /value: .h5, .npy, "
                ".csv or .csv.gz")
        .required();
    list.input("start", start, "ARRAY", "Natural parameters, a row for each flow")
        .by_default("0, the uniform distribution");
    list.choice("gradient", gradient, "In the natural parameters");
    declare_flow(list, flow);
    list.include(arrays);
  }
};

ArrayResult follow_polytope_flow(const PolytopeSettings& settings, Runtime& runtime) {
  const Items statistics(settings.statistics, {.item_rank = 2}, settings.arrays, runtime.ranks());
  const Index n = statistics.array().item_shape()[1];
  ItemFormula formula{{statistics}, {{"result", {n}}, {"natural", {n}}, {"value", {}}}};
  const auto add_rows = [&](const Source& source, Index width) {
    Items rows(source, {.item_rank = 1}, settings.arrays, runtime.ranks());
    const bool is_column = width > 1 && rows.array().item_size() == 1 && rows.size() == width;
    if (is_column) rows = Items(source, {.item_rank = 2}, settings.arrays, runtime.ranks());
    if (!is_column) require_item_shape(rows, {width}, statistics);
    formula.inputs.push_back(rows);
  };
  add_rows(settings.values, statistics.array().item_shape()[0]);
  if (!settings.start.empty()) add_rows(settings.start, n);
  if (const Index times = settings.flow.samples + 1; times > 1)
    formula.parts.insert(formula.parts.end(), {{"path", {times, n}}, {"values", {times}}});
  formula.compute = [&](const Operands& in) {
    const geometry::PolytopeFlow flow = geometry::polytope_flow(
        in[0], in[1], in.size() > 2 ? &in[2] : nullptr, settings.gradient, settings.flow);
    return Parts{flow.means, flow.natural, flow.value, flow.path, flow.values};
  };
  formula.is_slow = true;
  return apply_formula(formula, "simplex polytope", settings, runtime);
}

}  // namespace

std::vector<Command> simplex_commands() {
  using enum BundleSettings::Operation;
  const auto command = [](const std::string& name, BundleSettings::Operation which, const char* summary,
                          const char* example) {
    return make_command("simplex " + name, summary, example,
                        write_array<BundleSettings, run_bundle_operation>, {which, "simplex " + name});
  };
  return {
      command("polarization", polarization, "The polarization measure of rows of probabilities",
              "p.csv -o polarization.csv"),
      command("score", score, "The scores of curves, from their velocities",
              "p.csv velocities.csv -o scores.h5"),
      command("gradient", gradient, "The statistical gradient, from partial derivatives",
              "p.csv partials.csv -o steepest.h5"),
      command("geodesic", geodesic, "A point on an exponential or mixture geodesic",
              "p.csv q.csv --at 0.25 -o between.csv"),
      command("transport", transport, "Exponential or mixture transport of scores",
              "p.csv q.csv scores.h5 --connection mixture -o scores_at_q.h5"),
      make_command("simplex flow", "The gradient flow of a function of probabilities",
                   "p.csv --objective polarization --ascend --time 5 --samples 50 -o flow.h5",
                   write_array<FlowSettings, follow_flow>),
      make_command("simplex polytope",
                   "The natural or plain gradient flow of a mean on the marginal polytope",
                   "statistics.csv values.csv --time 5 -o polytope.h5",
                   write_array<PolytopeSettings, follow_polytope_flow>),
  };
}

}  // namespace infogeo::drivers
