// Learned metrics on documents, and scores of embeddings.

#include <fmt/format.h>

#include "drivers/commands/array_report.hpp"
#include "engine/embedding/commands.hpp"
#include "engine/geometry/text/commands.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::drivers {
namespace {

Report report_metric(const geometry::MetricFitSettings& settings, Runtime& runtime) {
  const geometry::MetricFitResult result = geometry::fit_metric(settings, runtime);
  Report report = describe_array(result.array, settings.output, runtime);
  report.json.update({{"documents", result.documents},
                      {"iterations", result.iterations},
                      {"converged", result.converged},
                      {"log_likelihood_gain", result.log_likelihood_gain},
                      {"log_normaliser", result.log_normaliser}});
  report.text += fmt::format(
      "After {} steps, the mean log-likelihood is {:.6g} nats above that of Fisher's own metric.\n",
      result.iterations, result.log_likelihood_gain);
  if (!result.converged)
    report.warnings.emplace_back(fmt::format("the fit did not converge; try more {}, or a larger {} or {}",
                                             key("iterations"), key("penalty"), key("tolerance")));
  return report;
}

Report report_document_classes(const geometry::DocumentClassifySettings& settings, Runtime& runtime) {
  return describe_predictions(geometry::classify_documents(settings, runtime), settings.output, runtime);
}

Report describe_cloud(const embedding::CloudResult& result, const embedding::CloudSettings& settings,
                      Runtime& runtime) {
  Report report = describe_array(result.array, settings.output, runtime);
  report.json["k"] = result.neighbours;
  return report;
}

Report report_volumes(const embedding::VolumeSettings& settings, Runtime& runtime) {
  return describe_cloud(embedding::measure_volumes(settings, runtime), settings.cloud, runtime);
}

Report report_information(const embedding::InformationSettings& settings, Runtime& runtime) {
  const embedding::CloudResult result = embedding::measure_information(settings, runtime);
  Report report = describe_cloud(result, settings.cloud, runtime);
  report.json["information"] = result.values[0];
  report.text += fmt::format("The locally accumulated information is {:.6g}, with {} neighbours.\n",
                             result.values[0], result.neighbours);
  return report;
}

Report report_gaps(const embedding::GapSettings& settings, Runtime& runtime) {
  const embedding::CloudResult result = embedding::measure_gaps(settings, runtime);
  Report report = describe_cloud(result, settings.cloud, runtime);
  report.json["gaps"] = result.values;
  report.text += "         gap   per point  (smaller is better)\n";
  for (std::size_t i = 0; i < result.values.size(); ++i)
    report.text += fmt::format("{:12.6g}{:12.4g}  {}\n", result.values[i],
                               result.values[i] / static_cast<double>(result.array.items),
                               printable(settings.embeddings[i]));
  return report;
}

}  // namespace

std::vector<Command> neighbourhood_commands() {
  using namespace embedding;
  using namespace geometry;
  return {
      make_command("metric fit", "Learn Lebanon's metric on documents from a corpus",
                   "corpus.h5 -o lambda.h5", report_metric),
      make_command("metric distance", "Distances or the diffusion kernel between documents",
                   "corpus.h5 corpus.h5 --weights lambda.h5 --nearest 3 -o similar.csv",
                   write_array<DocumentDistanceSettings, measure_documents>),
      make_command("metric classify", "Classify documents by their k nearest",
                   "labelled.h5 labelled.h5 --k 1 -o classes.csv", report_document_classes),
      make_command("embedding volume",
                   "Each point's log information volume: low for outliers, high for landmarks",
                   "features.csv -o volumes.csv", report_volumes),
      make_command("embedding information",
                   "Locally accumulated information, a measure of a data set's complexity", "features.csv",
                   report_information),
      make_command("embedding gap", "How far embeddings are from keeping the data's neighbourhoods",
                   "cov.h5 features.csv", report_gaps),
  };
}

}  // namespace infogeo::drivers
