#include <fmt/format.h>
#include <fmt/ranges.h>

#include "drivers/commands/array_report.hpp"
#include "engine/geometry/analysis/commands.hpp"

namespace infogeo::drivers {
namespace {

template <class Settings, geometry::ClassifyResult (*work)(const Settings&, Runtime&)>
Report write_adapted_classes(const Settings& settings, Runtime& runtime) {
  return describe_predictions(work(settings, runtime), settings.output, runtime);
}

Report report_components(const geometry::PgaSettings& settings, Runtime& runtime) {
  const geometry::PgaResult result = geometry::principal_geodesics(settings, runtime);
  Report report = describe_array(result.array, settings.output, runtime);
  describe_mean(result.mean, report);
  report.json["shares"] = result.shares;
  report.text += fmt::format("Shares of the variance: {:.3f}\n", fmt::join(result.shares, ", "));
  return report;
}

Report report_regression(const geometry::RegressSettings& settings, Runtime& runtime) {
  const geometry::RegressResult result = geometry::regress(settings, runtime);
  Report report = describe_array(result.array, settings.output, runtime);
  describe_mean(result.mean, report);
  report.json["penalty"] = result.penalty;
  const auto describe = [&](const char* key, const std::string& title,
                            const geometry::PredictionErrors& errors) {
    report.json[key] = {{"mean_absolute_error", errors.mean_absolute},
                        {"root_mean_square_error", errors.root_mean_square}};
    report.text += fmt::format("{}: mean absolute error {:.4g}, root mean square {:.4g}\n", title,
                               errors.mean_absolute, errors.root_mean_square);
  };
  describe("left_out", fmt::format("Leaving one out, with a penalty of {:.3g}", result.penalty),
           result.left_out);
  if (result.test) describe("test", "On the test points", *result.test);
  return report;
}

Report report_alignment(const geometry::AlignSettings& settings, Runtime& runtime) {
  const geometry::AlignResult result = geometry::align_functions(settings, runtime);
  Report report = describe_array(result.array, settings.output, runtime);
  report.json.update(
      {{"iterations", result.iterations}, {"distance_before", result.before}, {"distance", result.after}});
  report.text += fmt::format(
      "The functions lay {:.4g} from the template, and now lie {:.4g} from it (root mean square).\n",
      result.before, result.after);
  return report;
}

}  // namespace

std::vector<Command> analysis_commands() {
  using namespace geometry;
  return {
      make_command("manifold pga", "Principal geodesic analysis",
                   "cov.h5 --on spd --components 2 -o modes.h5", report_components),
      make_command("manifold regress", "Predict numbers from points, in the tangent space at their mean",
                   "halfway.h5 modes.h5 --on spd -o predicted.csv", report_regression),
      make_command("functions align", "Warp functions in time to their elastic mean",
                   "functions.h5 -o aligned.h5", report_alignment),
      make_command("adapt classify", "Classify items of one domain with labels from another",
                   "source.h5 cov.h5:/labels target.h5 -o adapted.csv",
                   write_adapted_classes<AdaptClassifySettings, classify_adapted>),
      make_command("adapt transform", "Features that two domains share, for any classifier",
                   "source.h5 target.h5 --method sampled -o shared.h5",
                   write_array<AdaptSettings, adapt_features>),
  };
}

}  // namespace infogeo::drivers
