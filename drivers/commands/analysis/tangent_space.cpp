#include <fmt/ranges.h>

#include "drivers/commands/analysis/commands.hpp"
#include "drivers/commands/array_report.hpp"
#include "drivers/commands/geometry/options.hpp"
#include "engine/data/formula.hpp"
#include "engine/data/items.hpp"
#include "engine/geometry/analysis/analysis.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/held_out.hpp"

namespace infogeo::drivers {
namespace {

using geometry::TangentSample;

/// Opens the test points, if any are given. Collective.
std::optional<Items> points_like(const Items& train, const Source& source, const ArrayForm& form,
                                 const ArraySettings& arrays, const Ranks& ranks) {
  if (source.empty()) return std::nullopt;
  Items items(source, form, arrays, ranks);
  train.require_like(items);
  return items;
}

struct PgaSettings {
  Source points;
  Source test;
  std::optional<Index> components;
  Sink output;
  geometry::ManifoldSettings manifold;
  geometry::MeanSettings mean;
  ArraySettings arrays;
  geometry::CacheSettings cache;

  void declare(SettingList& list) {
    list.argument("points", points, "An array of them");
    list.argument("test", test, "Points to give the scores of in their stead").optional();
    list.output(output, "The scores, with /mean, /directions and /variances: .h5, .npy, .csv or .csv.gz")
        .required();
    list.include(manifold);
    list.integer("components", components, {1}, "How many directions to keep")
        .by_default("10, or all there are");
    list.include(mean);
    list.include(arrays);
    list.include(cache);
  }
};

Report run_pga(const PgaSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Items points(settings.points, point_form(settings.manifold), settings.arrays, ranks);
  const std::optional<Items> test =
      points_like(points, settings.test, point_form(settings.manifold), settings.arrays, ranks);
  const Items scored = test.value_or(points);
  ranks.on_root([&] { const OutputFile writable(settings.output, sources_of({points, scored})); });
  const TangentSample sample(points, test, settings.manifold,
                             {settings.mean, settings.arrays, settings.cache}, true, runtime);

  geometry::PrincipalGeodesics found;
  ranks.on_root([&] { found = principal_geodesics(sample, settings.components, points.array().name()); });
  const Index kept = ranks.sum(found.variances.size());

  const Element precision = result_precision(settings.arrays, {points, scored});
  Shape directions = points.array().item_shape();
  directions.insert(directions.begin(), kept);
  const ResultLayout layout = layout_for(scored,
                                         {{"result", precision, {kept}},
                                          {"mean", precision, points.array().item_shape(), false},
                                          {"directions", precision, directions, false},
                                          {"variances", Element::float64, {kept}, false},
                                          {"shares", Element::float64, {kept}, false}},
                                         settings.arrays, provenance(settings, "pga", {points}));
  ResultStream stream(runtime, settings.output, sources_of({points, scored}), layout);
  write_as(precision, stream, "result", found.scores);
  write_as(precision, stream, "mean", sample.mean);
  write_as(precision, stream, "directions", found.directions);
  write_as(Element::float64, stream, "variances", found.variances);
  stream.write("shares", found.shares);
  if (settings.arrays.skips_bad_items()) stream.write_status("status", scored.size(), sample.queries().bad);
  stream.finish();

  Report report =
      describe_array({scored.size(), std::ssize(sample.queries().bad), result_shape(layout), precision},
                     settings.output, runtime);
  describe_mean(sample.report, report);
  report.json["shares"] = found.shares;
  report.text += fmt::format("Shares of the variance: {:.3f}\n", fmt::join(found.shares, ", "));
  return report;
}

struct RegressSettings {
  Source train;
  Source values;
  Source test;
  Source test_values;
  std::optional<double> penalty;
  Sink output;
  geometry::ManifoldSettings manifold;
  geometry::MeanSettings mean;
  ArraySettings arrays;
  geometry::CacheSettings cache;

  void declare(SettingList& list) {
    list.argument("train", train, "Points");
    list.argument("values", values, "A number, or a row of them, for each");
    list.argument("test", test, "Points to predict for; without them, each training point from the others")
        .optional();
    list.output(output, "The predictions: .h5, .npy, .csv or .csv.gz").by_default("none");
    list.input("test-values", test_values, "ARRAY", "The test points' true values, for the errors")
        .by_default("none");
    list.include(manifold);
    list.real("penalty", penalty, {0}, "The weight of the squared slopes")
        .by_default("the best, leaving one out");
    list.include(mean);
    list.include(arrays);
    list.include(cache);
  }
};

/// A value or a vector for each point. Collective.
Items values_for(const Items& points, const Source& source, const Ranks& ranks) {
  Items values(source, {.item_rank = ArrayForm::rest, .items = points.size()}, {}, ranks);
  if (values.size() == 1 && points.size() > 1 &&
      values.array().item_size() == points.size())  // as MATLAB's rows
    values = Items(source, {.items = points.size()}, {}, ranks);
  values.pair_with(points, true);
  if (values.size() != points.size())
    throw input_error("{} has {} values, but {} has {} points\nGive a number, or a row, for each.",
                      values.array().name(), values.size(), points.array().name(), points.size());
  return values;
}

Matrix finite_values(const Items& values) {
  Matrix rows = read_rows(values, {0, values.size()});
  for (Index i = 0; i < rows.rows(); ++i) {
    if (!rows.row(i).allFinite()) throw InputError(values.name_of(i) + " is not finite");
  }
  return rows;
}

void describe_errors(const char* name, const std::string& title, const geometry::PredictionErrors& errors,
                     Report& report) {
  report.json[name] = {{"mean_absolute_error", errors.mean_absolute},
                       {"root_mean_square_error", errors.root_mean_square}};
  report.text += fmt::format("{}: mean absolute error {:.4g}, root mean square {:.4g}\n", title,
                             errors.mean_absolute, errors.root_mean_square);
}

Report run_regression(const RegressSettings& settings, Runtime& runtime) {
  if (settings.test.empty() && !settings.test_values.empty())
    throw input_error("{} needs test points", key("test-values"));
  if (!settings.test.empty() && settings.test_values.empty() && settings.output.empty())
    throw input_error("{} is needed for the predictions, or {} for their errors", key("output"),
                      key("test-values"));
  const Ranks& ranks = runtime.ranks();
  const Items train(settings.train,
                    form_without(settings.train, {settings.values}, point_form(settings.manifold)),
                    settings.arrays, ranks);
  const std::optional<Items> test =
      points_like(train, settings.test,
                  form_without(settings.test, {settings.test_values}, point_form(settings.manifold)),
                  settings.arrays, ranks);
  const Items predicted = test.value_or(train);
  const Items values = values_for(train, settings.values, ranks);
  const Items truth =
      settings.test_values.empty() ? values : values_for(predicted, settings.test_values, ranks);
  if (truth.array().item_size() != values.array().item_size()) values.require_like(truth);
  require_same_columns(values.array().name(), values.array().headings(), false, truth);
  Matrix known;
  Matrix true_values;
  ranks.on_root(
      [&] { std::tie(known, true_values) = std::pair(finite_values(values), finite_values(truth)); });

  const Shape each = known.cols() == 1 ? Shape{} : values.array().item_shape();
  const ResultLayout layout = layout_for(predicted, {{"result", Element::float64, each}}, settings.arrays,
                                         provenance(settings, "regress", {train, values}));
  ResultStream stream(runtime, settings.output, sources_of({train, values, predicted, truth}), layout);
  const TangentSample sample(train, test, settings.manifold, {settings.mean, settings.arrays, settings.cache},
                             false, runtime);
  if (sample.train.places.size() < 3)
    throw input_error("{} has {} usable points, and a regression needs 3", train.array().name(),
                      sample.train.places.size());
  if (sample.queries().places.empty()) throw InputError(predicted.array().name() + " has no usable point");

  const std::optional<Labels> groups = groups_to_keep_whole(settings.train, train.array(), runtime);
  const geometry::TangentRows& queries = sample.queries();
  geometry::Regression fit;
  std::optional<geometry::PredictionErrors> test_errors;
  Vector all;
  ranks.on_root([&] {
    fit = regress(sample, known, groups, settings.penalty);
    if (!settings.test_values.empty())
      test_errors = geometry::prediction_errors(fit.predictions, true_values(queries.places, Eigen::all));
    all = with_gaps(fit.predictions, queries.places, predicted.size());
  });
  write_as(Element::float64, stream, "result", all);
  if (settings.arrays.skips_bad_items()) stream.write_status("status", predicted.size(), queries.bad);
  stream.finish({{"penalty", fit.penalty}});

  Report report = describe_array({predicted.size(), std::ssize(queries.bad), result_shape(layout)},
                                 settings.output, runtime);
  describe_mean(sample.report, report);
  report.json["penalty"] = fit.penalty;
  describe_errors("left_out", fmt::format("Leaving one out, with a penalty of {:.3g}", fit.penalty),
                  fit.left_out, report);
  if (test_errors) describe_errors("test", "On the test points", *test_errors, report);
  return report;
}

}  // namespace

std::vector<Command> tangent_space_commands() {
  return {
      make_command("manifold pga", "Principal geodesic analysis",
                   "cov.h5 --on spd --components 2 -o modes.h5", run_pga),
      make_command("manifold regress", "Predict numbers from points, in the tangent space at their mean",
                   "halfway.h5 modes.h5 --on spd -o predicted.csv", run_regression),
  };
}

}  // namespace infogeo::drivers
