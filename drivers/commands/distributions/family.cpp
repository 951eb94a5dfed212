#include <fmt/ranges.h>

#include "drivers/commands/array_report.hpp"
#include "drivers/commands/geometry/options.hpp"
#include "engine/data/formula.hpp"
#include "engine/geometry/families/families.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::drivers {
namespace {

using geometry::CoordinateSystem;
using geometry::DivergenceKind;
using geometry::FamilyCoordinates;
using geometry::FamilyKind;
using geometry::FamilyOptions;

void declare_family(SettingList& list, FamilyOptions& family) {
  list.choice("family", family.kind,
              "Source parameters: p; all probabilities; rate; (shape, rate); (a, b); concentrations; (mean, "
              "standard deviation); covariance, then the mean as the last column")
      .required()
      .by_default("");
  list.choice("coordinates", family.coordinates, "Of the parameters, and of vectors and tensors");
  list.include(family.rules, false);
}

/// Throws if the array is a result of ours that records another family or other coordinates.
void require_as_recorded(const Source& array, const FamilyOptions& family) {
  const std::string member = array_member(array);
  if (!member.empty() && !member.ends_with("result")) return;
  Attributes recorded;
  try {
    recorded = Hdf5File::open(array_file(array)).attributes();
  } catch (const InputError&) {
    return;  // another kind of file
  }
  const auto text = [&](const char* name) {
    return recorded.contains(name) ? to_text(recorded.at(name)) : "";
  };
  const std::string operation = text("operation");
  if (operation != "family fit" && operation != "family convert" && operation != "family geodesic") return;
  const std::string coordinates = text(operation == "family convert" ? "to" : "coordinates");
  if (text("family") != name_of(family.kind) || coordinates != name_of(family.coordinates))
    throw input_error("{0} holds {1} parameters of the {2} family\nUse {3} {2} {4} {1}.", array, coordinates,
                      text("family"), key("family"), key("coordinates"));
}

/// Opens an array of parameters, or of vectors. Collective.
Items open_parameters(const Source& array, const FamilyOptions& family, bool of_vectors,
                      const ArraySettings& settings, const Ranks& ranks) {
  int rank = family.kind == FamilyKind::bernoulli || family.kind == FamilyKind::poisson ? 0 : 1;
  if (family.kind == FamilyKind::multivariate_normal && family.coordinates == CoordinateSystem::source &&
      !of_vectors)
    rank = 2;
  Items items(array, {.item_rank = rank}, settings, ranks);
  if (!of_vectors) ranks.on_root([&] { require_as_recorded(array, family); });
  return items;
}

struct FamilyFitSettings {
  Source samples;
  FamilyOptions family;
  std::optional<Index> categories;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list) {
    list.argument(
        "samples", samples,
        "Outcomes: numbers, or rows for dirichlet and multivariate-normal; categories count from 0");
    list.output(output, "The estimate, and its Cramer-Rao /covariance: .h5, .npy, .csv or .csv.gz")
        .by_default("none");
    declare_family(list, family);
    list.integer("categories", categories, {2}, "Of --family categorical")
        .by_default("one more than the largest sample");
    list.include(arrays);
  }
};

Report run_family_fit(const FamilyFitSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const FamilyKind kind = settings.family.kind;
  if (settings.categories && kind != FamilyKind::categorical)
    throw input_error("{} needs {}", key("categories"), key("family", "categorical"));
  const Items samples(
      settings.samples,
      {.item_rank = kind == FamilyKind::dirichlet || kind == FamilyKind::multivariate_normal ? 1 : 0},
      settings.arrays, ranks);
  if (samples.array().item_shape().empty() && samples.array().batch_shape().size() > 1)
    throw input_error("{} has several columns, but a sample of the {} family is one number\nGive one column.",
                      samples.array().name(), kind);
  if (samples.array().batch_shape().empty() && !samples.array().item_shape().empty())
    throw input_error("{} has one axis, but the {} family needs a row for each sample",
                      samples.array().name(), kind);
  Index size = samples.array().item_size();
  if (kind == FamilyKind::categorical)
    size = settings.categories ? *settings.categories : geometry::count_categories(samples, ranks);
  const FamilyCoordinates coordinates(settings.family, size, samples.array().name());
  const Index n = coordinates.family().dimension();

  const Element precision = result_precision(settings.arrays, {samples});
  ResultLayout layout{
      .parts = {{"result", precision, coordinates.shape(), false}, {"covariance", precision, {n, n}, false}},
      .attributes = provenance(settings, "family fit", {samples})};
  if (settings.arrays.skips_bad_items())
    layout.parts.push_back({"status", Element::int32, {samples.size()}, false});
  ResultStream stream(runtime, settings.output, sources_of({samples}), layout);

  const geometry::FamilyFit fit =
      geometry::fit_family(coordinates, samples, settings.arrays.skips_bad_items(), runtime);
  write_as(precision, stream, "result", fit.parameters);
  write_as(precision, stream, "covariance", flat(fit.covariance));
  if (settings.arrays.skips_bad_items()) stream.write_status("status", samples.size(), fit.bad);
  stream.finish({{"log_likelihood", fit.log_likelihood}, {"gradient_norm", fit.gradient_norm}});

  Report report = describe_array({samples.size(), std::ssize(fit.bad), result_shape(layout), precision},
                                 settings.output, runtime);
  const std::vector<double> parameters(fit.parameters.begin(), fit.parameters.end());
  report.json.update({{"parameters", parameters},
                      {"log_likelihood", fit.log_likelihood},
                      {"gradient_norm", fit.gradient_norm}});
  if (parameters.size() <= 20)
    report.text += fmt::format("The most likely {} parameters are {:.6g}.\n", settings.family.coordinates,
                               fmt::join(parameters, ", "));
  report.text += fmt::format("The mean log-likelihood is {:.6g} nats.\n", fit.log_likelihood);
  return report;
}

/// The settings of the commands that go through parameters row by row.
struct FamilySettings {
  enum class Operation { convert, fisher, connection, jeffreys, bound, gradient, geodesic };

  Operation operation = Operation::convert;
  std::string name;  // the command's
  Source first;
  Source second;
  FamilyOptions family;
  CoordinateSystem to = CoordinateSystem::natural;
  double alpha = 0;
  double at = 0.5;
  Index samples = 1;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list) {
    const bool joins = operation == Operation::geodesic;
    list.argument(joins ? "from" : "parameters", first, "Of members of the family");
    if (joins) list.argument("to", second, "The same, or one for all");
    if (operation == Operation::gradient)
      list.argument("partials", second, "A function's derivative in each coordinate");
    list.output(output, "The results: .h5, .npy, .csv or .csv.gz").required();
    declare_family(list, family);
    if (operation == Operation::convert) list.choice("to", to, "The result's coordinates");
    if (joins || operation == Operation::connection)
      list.real("alpha", alpha, {-100, 100},
                "The connection: 0 is Fisher-Rao's, 1 the exponential and -1 the mixture one");
    if (joins) list.real("at", at, {-1e6, 1e6}, "The time: 0 at 'from', 1 at 'to'");
    if (operation == Operation::bound)
      list.integer("samples", samples, {1}, "How many independent ones an estimator sees");
    list.include(arrays);
  }
};

/// Gives the formula its parts and the function that computes them.
void choose_family_formula(ItemFormula& formula, const FamilySettings& settings,
                           const FamilyCoordinates& coordinates) {
  using enum FamilySettings::Operation;
  const geometry::Family& family = coordinates.family();
  const Index n = family.dimension();
  switch (settings.operation) {
    case convert:
      formula.parts = {
          {"result", coordinates.in(settings.to).shape()}, {"cumulant", {}}, {"dual_potential", {}}};
      formula.compute = [&, target = coordinates.in(settings.to)](const Operands& in) -> Parts {
        const Vector point = coordinates.read(in[0]);
        return {target.write(point), lone(family.cumulant(point)), lone(family.dual_potential(point))};
      };
      formula.may_be_infinite = true;
      break;
    case fisher:
      formula.parts = {{"result", {n, n}}};
      formula.compute = [&](const Operands& in) -> Parts {
        return {flat(coordinates.fisher(coordinates.read_inside(in[0])))};
      };
      break;
    case connection:
      formula.parts = {{"result", {n, n, n}}, {"dual", {n, n, n}}};
      formula.compute = [&](const Operands& in) -> Parts {
        const Vector point = coordinates.read_inside(in[0]);
        return {coordinates.connection(point, settings.alpha),
                coordinates.connection(point, -settings.alpha)};
      };
      break;
    case jeffreys:
      formula.parts = {{"result", {}}};
      formula.compute = [&](const Operands& in) -> Parts {
        return {lone(coordinates.log_jeffreys(coordinates.read_inside(in[0])))};
      };
      break;
    case bound:
      formula.parts = {{"result", {n, n}}};
      formula.compute = [&](const Operands& in) -> Parts {
        return {flat(coordinates.cramer_rao_bound(coordinates.read_inside(in[0]), settings.samples))};
      };
      break;
    case gradient:
      formula.parts = {{"result", family.vector_shape()}};
      formula.compute = [&](const Operands& in) -> Parts {
        const Vector point = coordinates.read_inside(in[0]);
        return {coordinates.natural_gradient(point, in[1].finite())};
      };
      break;
    case geodesic:
      formula.parts = {{"result", coordinates.shape()}};
      formula.compute = [&](const Operands& in) -> Parts {
        return {coordinates.geodesic(in[0], in[1], settings.alpha, settings.at)};
      };
      formula.is_slow = !geometry::is_flat_connection(settings.alpha);
      formula.may_be_infinite = true;
  }
}

ArrayResult run_family_operation(const FamilySettings& settings, Runtime& runtime) {
  const Items first =
      open_parameters(settings.first, settings.family, false, settings.arrays, runtime.ranks());
  const FamilyCoordinates coordinates(settings.family, first.array());
  const Shape vector = coordinates.family().vector_shape();
  ItemFormula formula{{first}};
  if (!settings.second.empty()) {
    const bool of_vectors = settings.operation == FamilySettings::Operation::gradient;
    formula.inputs.push_back(
        open_parameters(settings.second, settings.family, of_vectors, settings.arrays, runtime.ranks()));
    require_item_shape(formula.inputs[1], of_vectors ? vector : coordinates.shape(), first);
  }
  const Index n = coordinates.family().dimension();
  constexpr Index most_for_connections = 256;
  if (settings.operation == FamilySettings::Operation::connection && n > most_for_connections)
    throw input_error("{} has {} coordinates, and connections are written for up to {}", first.array().name(),
                      n, most_for_connections);
  choose_family_formula(formula, settings, coordinates);
  return apply_formula(formula, settings.name, settings, runtime);
}

struct DivergenceSettings {
  Source first;
  Source second;
  FamilyOptions family;
  DivergenceKind kind = DivergenceKind::kl;
  std::optional<double> alpha;
  geometry::UserFunctionSettings function;
  geometry::Pairing pairing;
  Sink output;
  ArraySettings arrays;
  geometry::CacheSettings cache;

  void declare(SettingList& list) {
    list.argument("first", first, "Parameters of the distributions p");
    list.argument("second", second,
                  "Of the q: as many, or one for all, or with --pairwise or --nearest any number");
    list.output(output, "The divergences: .h5, .npy, .csv or .csv.gz").required();
    declare_family(list, family);
    list.choice("kind", kind,

                "bregman is that of the natural parameters, which is KL(q, p)");
    list.real("alpha", alpha, {-100, 100}, "Of --kind alpha: -1 is KL(p, q), and 1 is KL(q, p)")
        .by_default("0");
    list.include(function,
                 "For --kind f, the mean of f(q / p) under p: a program that answers each line z with "
                 "f(z). f is convex, and f(1) = 0");
    list.include(pairing);
    list.include(arrays);
    list.include(cache);
  }
};

ArrayResult measure_divergences(const DivergenceSettings& settings, Runtime& runtime) {
  if (settings.alpha && settings.kind != DivergenceKind::alpha)
    throw input_error("{} needs {}", key("alpha"), key("kind", "alpha"));
  if (settings.function.is_given() != (settings.kind == DivergenceKind::f))
    throw input_error("{} and its function, {}, go together", key("kind", "f"), key("command"));
  geometry::RowInputs inputs;
  for (const Source& source : {settings.first, settings.second})
    inputs.points.push_back(
        open_parameters(source, settings.family, false, settings.arrays, runtime.ranks()));
  inputs.points[0].require_like(inputs.points[1]);
  const FamilyCoordinates coordinates(settings.family, inputs.points[0].array());
  const geometry::DivergenceOptions divergence{settings.kind, settings.alpha.value_or(0),
                                               settings.function.open(runtime)};
  return geometry::compare_members(coordinates, divergence, inputs,
                                   {settings.pairing, settings.output, settings.arrays, settings.cache,
                                    provenance(settings, "family divergence", inputs.all())},
                                   runtime);
}

}  // namespace

std::vector<Command> family_commands() {
  using enum FamilySettings::Operation;
  const auto command = [](const std::string& name, FamilySettings::Operation which, const char* summary,
                          const char* example) {
    return make_command("family " + name, summary, example, write_array<FamilySettings, run_family_operation>,
                        {which, "family " + name});
  };
  return {
      make_command("family fit", "An exponential family's most likely member, by natural gradient",
                   "samples.csv --family gamma -o fit.h5", run_family_fit),
      command("convert", convert, "Source, natural and expectation parameters, with both potentials",
              "fit.h5 --family gamma --to expectation -o eta.h5"),
      command("fisher", fisher, "The Fisher matrix", "fit.h5 --family gamma -o information.h5"),
      command("connection", connection, "The symbols of an alpha-connection and of its dual",
              "fit.h5 --family gamma --alpha 1 -o symbols.h5"),
      command("jeffreys", jeffreys, "The logarithm of Jeffreys' prior", "fit.h5 --family gamma -o prior.h5"),
      command("bound", bound, "The Cramer-Rao bound on an unbiased estimator's covariance",
              "fit.h5 --family gamma --samples 100 -o bound.h5"),
      command("gradient", gradient, "The natural gradient, from partial derivatives",
              "p.csv partials.csv --family dirichlet -o natural.h5"),
      command("geodesic", geodesic, "A point on a geodesic of an alpha-connection",
              "p.csv q.csv --family dirichlet -o midpoint.csv"),
      make_command("family divergence",
                   "Divergences and distances: row by row, all with all, or to the nearest",
                   "p.csv q.csv --family dirichlet --kind fisher-rao -o apart.csv",
                   write_array<DivergenceSettings, measure_divergences>),
  };
}

}  // namespace infogeo::drivers
