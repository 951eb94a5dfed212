#include <fmt/format.h>
#include <fmt/ranges.h>

#include "drivers/commands/array_report.hpp"
#include "engine/geometry/classify.hpp"
#include "engine/geometry/cluster.hpp"
#include "engine/geometry/distance.hpp"
#include "engine/geometry/mean.hpp"
#include "engine/geometry/operations.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::drivers {
namespace {

Report report_average(const geometry::AverageSettings& settings, Runtime& runtime) {
  const geometry::AverageResult result = geometry::average(settings, runtime);
  Report report = describe_array(result.array, settings.output, runtime);
  if (result.mean) describe_mean(*result.mean, report);
  return report;
}

Report report_classes(const geometry::ClassifySettings& settings, Runtime& runtime) {
  Report report = describe_predictions(geometry::classify(settings, runtime), settings.output, runtime);
  if (settings.model.empty()) return report;
  report.json["model"] = settings.model;
  report.text += fmt::format("{}: a model for 'infogeo manifold predict'\n", printable(settings.model));
  return report;
}

Report report_predictions(const geometry::PredictSettings& settings, Runtime& runtime) {
  return describe_predictions(geometry::predict(settings, runtime), settings.output, runtime);
}

Report report_clusters(const geometry::ClusterSettings& settings, Runtime& runtime) {
  const geometry::ClusterResult result = geometry::find_clusters(settings, runtime);
  Report report = describe_array(result.array, settings.output, runtime);
  report.json.update({{"sizes", result.sizes},
                      {"inertia", result.inertia},
                      {"rounds", result.rounds},
                      {"converged", result.converged}});
  report.text += fmt::format("Clusters of {} points, with an inertia of {:.6g} after {} rounds\n",
                             fmt::join(result.sizes, ", "), result.inertia, result.rounds);
  if (!result.converged)
    report.warnings.emplace_back(
        fmt::format("the clusters did not settle; try more {} or {}", key("rounds"), key("iterations")));
  if (const auto empty = std::ranges::count(result.sizes, 0); empty > 0)
    report.warnings.push_back(fmt::format("{} of the clusters are empty; try a smaller {}", empty, key("k")));
  return report;
}

}  // namespace

std::vector<Command> manifold_commands() {
  using namespace geometry;
  const auto operation = [](const std::string& name, Operation which, const char* summary,
                            const char* example) {
    return make_command("manifold " + name, summary, example, write_array<OperationSettings, run_operation>,
                        {.operation = which});
  };
  return {
      make_command("manifold mean", "The weighted Karcher mean of points", "cov.h5 --on spd -o mean.h5",
                   report_average),
      make_command("manifold distance", "Distances: row by row, all with all, or to the nearest",
                   "cov.h5 cov.h5 --on spd --nearest 3 -o nearest.csv",
                   write_array<DistanceSettings, measure_distances>),
      operation("geodesic", Operation::geodesic, "A point on the geodesic between two others",
                "mean.h5 cov.h5 --at 0.5 --on spd -o halfway.h5"),
      operation("log", Operation::log, "The tangent vector that leads from a base to a point",
                "mean.h5 cov.h5 --on spd -o vectors.h5"),
      operation("exp", Operation::exp, "The point that a tangent vector leads to",
                "mean.h5 vectors.h5 --on spd -o points.h5"),
      operation("transport", Operation::transport, "Parallel transport of tangent vectors along a geodesic",
                "mean.h5 cov.h5 vectors.h5 --on spd -o moved.h5"),
      make_command("manifold tangent", "Points as feature vectors, in the tangent space at their mean",
                   "cov.h5 --on spd -o features.csv", report_average, {.gives_coordinates = true}),
      make_command("manifold classify", "Classify by the nearest mean or the k nearest points",
                   "cov.h5 cov.h5:/labels --on spd --folds 5 --save-model classifier.h5", report_classes),
      make_command("manifold predict", "Classify with a saved model",
                   "classifier.h5 halfway.h5 -o labels.csv", report_predictions),
      make_command("manifold cluster", "k-means with Karcher means", "cov.h5 --on spd --k 3 -o clusters.h5",
                   report_clusters),
  };
}

}  // namespace infogeo::drivers
