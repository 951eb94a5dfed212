#include "drivers/commands/array_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace infogeo::drivers {

Report describe_array(const ArrayResult& result, const Sink& output, Runtime& runtime) {
  const char* precision = result.precision == Element::float32 ? "f32" : "f64";
  const double seconds = runtime.seconds_since_start();
  Report report{{{"items", result.items},
                 {"failed", result.failed},
                 {"shape", result.shape},
                 {"precision", precision},
                 {"seconds", seconds},
                 {"device", runtime.computing_device()},
                 {"ranks", runtime.ranks().size()}}};
  if (!output.label.empty()) {
    report.json["file"] = output.label;
    report.text = fmt::format("{}: shape ({}), from {} item{} in {}, in {:.2f} s\n", printable(output.label),
                              fmt::join(result.shape, ", "), result.items, result.items == 1 ? "" : "s",
                              precision, seconds);
  }
  if (result.residual) report.json["residual"] = *result.residual;
  if (result.residual > 0)
    report.text += fmt::format("The geodesics' largest residual is {:.2g}.\n", *result.residual);
  if (result.failed > 0)
    report.warnings.push_back(fmt::format("{} of the {} items are bad{}", result.failed, result.items,
                                          output.label.empty() ? "" : "; their status is not 0"));
  return report;
}

Report describe_predictions(const geometry::ClassifyResult& result, const Sink& output, Runtime& runtime) {
  const auto accuracy = [](const geometry::Score& score) {
    return static_cast<double>(score.correct) / static_cast<double>(score.tested);
  };
  Report report = describe_array(result.array, output, runtime);
  report.json["classes"] = result.classes;
  if (!result.score || result.score->tested == 0) return report;
  const geometry::Score& score = *result.score;
  report.json.update({{"accuracy", accuracy(score)}, {"correct", score.correct}, {"tested", score.tested}});
  report.text += fmt::format("Accuracy {:.1f}%: {} of {}, in {} classes\n", 100 * accuracy(score),
                             score.correct, score.tested, result.classes.size());
  for (int fold = 0; const geometry::Score& part : result.folds) {
    report.json["fold_accuracies"].push_back(accuracy(part));
    if (result.folds.size() <= 30)
      report.text += fmt::format("  fold {}: {} of {}\n", fold++, part.correct, part.tested);
  }
  return report;
}

void describe_mean(const geometry::MeanReport& mean, Report& report) {
  report.json.update({{"gradient_norm", mean.gradient_norm},
                      {"variance", mean.variance},
                      {"iterations", mean.iterations},
                      {"converged", mean.converged}});
  report.text += fmt::format(
      "The mean's gradient norm is {:.2g} after {} passes; the points lie {:.4g} from it (root mean "
      "square).\n",
      mean.gradient_norm, mean.iterations, std::sqrt(mean.variance));
}

}  // namespace infogeo::drivers
