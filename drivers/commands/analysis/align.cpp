
#include "drivers/commands/analysis/commands.hpp"
#include "drivers/commands/array_report.hpp"
#include "engine/data/formula.hpp"
#include "engine/geometry/analysis/analysis.hpp"
#include "engine/geometry/shapes/curves.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::drivers {
namespace {

struct AlignSettings {
  Source functions;
  Source pattern;
  geometry::AlignmentOptions options;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list) {
    list.argument("functions", functions, "A row for each, sampled at the same evenly spaced times");
    list.output(output,
                "The aligned functions, /warps, /template, /distance and /phase: .h5, .npy, .csv or .csv.gz")
        .required();
    list.input("template", pattern, "ARRAY", "The function to align to").by_default("their elastic mean");
    list.integer("iterations", options.iterations, {1}, "The most to spend on the mean, from each start");
    list.integer("starts", options.starts, {1},
                 "Functions from which to seek the mean; the best result is kept");
    list.include(arrays);
  }
};

std::optional<Vector> given_template(const AlignSettings& settings, const Items& functions,
                                     const Ranks& ranks) {
  if (settings.pattern.empty()) return std::nullopt;
  const Items items(settings.pattern, {.item_rank = 0}, {}, ranks);  // a row or a column
  if (items.size() != functions.array().item_size())
    throw input_error("{} has {} values, but {} takes one function of {} samples, like those of {}",
                      items.array().name(), items.size(), key("template"), functions.array().item_size(),
                      functions.array().name());
  return WholeArray(items, {}, ranks).rows.col(0);
}

Report run_alignment(const AlignSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Items items(settings.functions, {.item_rank = 1}, settings.arrays, ranks);
  const Index samples = items.array().item_size();
  if (samples < 3 || samples > geometry::most_warped_points)
    throw input_error(
        "the functions of {} have {} samples, and need 3 to {}\nGive a row for each function, or a column "
        "with {}.",
        items.array().name(), samples, geometry::most_warped_points, key("batch-axis", "last"));
  const std::optional<Vector> chosen = given_template(settings, items, ranks);
  const Element precision = result_precision(settings.arrays, {items});
  const ResultLayout layout = layout_for(items,
                                         {{"result", precision, {samples}},
                                          {"warps", precision, {samples}},
                                          {"distance", precision},
                                          {"distance_before", precision},
                                          {"phase", precision},
                                          {"template", precision, {samples}, false}},
                                         settings.arrays, provenance(settings, "align", {items}));
  ResultStream stream(runtime, settings.output, {settings.functions, settings.pattern}, layout);
  const WholeArray functions(items, settings.arrays, ranks);
  if (functions.rows.cwiseAbs().maxCoeff() > 1e300)
    throw InputError(items.array().name() + " has values too large to add up");

  const geometry::Alignment found = align_functions(functions.rows, chosen, settings.options, runtime);
  // Whoever limits the iterations asks for the template as it then stands.
  if (!found.converged && settings.options.iterations == geometry::AlignmentOptions().iterations)
    throw Error(fmt::format("the mean of {} did not converge\nGive more {}.", items.array().name(),
                            key("iterations")));
  const auto write = [&](const char* part, const Matrix& rows) {
    write_as(precision, stream, part, with_gaps(rows, functions.places, items.size()));
  };
  write("result", found.aligned);
  write("warps", found.warps);
  write("distance", found.distances);
  write("distance_before", found.distances_before);
  write("phase", found.phases);
  write_as(precision, stream, "template", found.pattern);
  if (settings.arrays.skips_bad_items()) stream.write_status("status", items.size(), functions.bad);
  stream.finish();

  Report report = describe_array({items.size(), std::ssize(functions.bad), result_shape(layout), precision},
                                 settings.output, runtime);
  const double before = geometry::root_mean_square(found.distances_before);
  const double after = geometry::root_mean_square(found.distances);
  report.json.update({{"iterations", found.iterations}, {"distance_before", before}, {"distance", after}});
  report.text += fmt::format(
      "The functions lay {:.4g} from the template, and now lie {:.4g} from it (root mean square).\n", before,
      after);
  return report;
}

}  // namespace

Command align_command() {
  return make_command("functions align", "Warp functions in time to their elastic mean",
                      "functions.h5 -o aligned.h5", run_alignment);
}

}  // namespace infogeo::drivers
