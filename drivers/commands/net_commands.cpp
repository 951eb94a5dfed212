#include <fmt/format.h>
#include <fmt/ranges.h>

#include "drivers/commands/run_report.hpp"
#include "engine/networks/fisher.hpp"
#include "engine/networks/training.hpp"

namespace infogeo::drivers {
namespace {

void report_scores(const std::string& part, const std::optional<networks::Scores>& scores, bool classifies,
                   Report& report) {
  if (!scores) return;
  const double figure = classifies ? 1 - scores->error : std::sqrt(scores->error);
  report.json[part + "_loss"] = scores->loss;
  report.json[part + (classifies ? "_accuracy" : "_rmse")] = figure;
  report.text += fmt::format(
      "  {:<10}  loss {:<9.4g} {}\n", part, scores->loss,
      classifies ? fmt::format("accuracy {:.2f}%", 100 * figure) : fmt::format("RMS error {:.4g}", figure));
}

Report train_network(const networks::TrainSettings& settings, Runtime& runtime) {
  const networks::TrainResult result = networks::train(settings, runtime);
  const RunResult& run = result.run;
  Report report{{{"file", settings.run.output.label},
                 {"optimizer", result.learning.optimizer},
                 {"batch", *result.learning.batch},
                 {"epochs", *result.learning.epochs},
                 {"widths", result.architecture.widths}},
                fmt::format("{}: a {} network after {} steps of {}, in {:.1f} s (stop reason: {})\n",
                            settings.run.output.label, fmt::join(result.architecture.widths, "-"), run.steps,
                            result.learning.optimizer, run.seconds, run.status.stop_reason)};
  report_scores("train", result.train, result.classifies, report);
  report_scores("validation", result.validation, result.classifies, report);
  report_scores("test", result.test, result.classifies, report);
  report_run(run, runtime, report);
  return report;
}

Report predict_with_network(const networks::PredictSettings& settings, Runtime& runtime) {
  const Index examples = networks::predict(settings, runtime);
  return {{{"output", settings.output.label}, {"examples", examples}},
          fmt::format("Wrote {}: predictions for {} examples\n", settings.output.label, examples)};
}

Report describe_fisher(const std::string& path, const networks::FisherSummary& summary) {
  Report report{{{"output", path}, {"examples", summary.examples}, {"seconds", summary.seconds}},
                fmt::format("Wrote {}, from {} examples\n", path, summary.examples)};
  for (const networks::MatrixSummary& matrix : summary.matrices) {
    Json& entry = report.json["matrices"][matrix.name] = {{"shape", matrix.shape}};
    report.text += fmt::format("  {:<24} {:>5} x {}", matrix.name, matrix.shape[0], matrix.shape[1]);
    if (matrix.rank >= 0) {
      entry.update({{"rank", matrix.rank}, {"largest", matrix.largest}, {"condition", matrix.condition}});
      report.text += fmt::format(", rank {}, largest {:.3g}, condition {:.3g}", matrix.rank, matrix.largest,
                                 matrix.condition);
    }
    report.text += "\n";
  }
  return report;
}

Report network_fisher(const networks::FisherSettings& settings, Runtime& runtime) {
  return describe_fisher(settings.file.output.label, networks::fisher_of_network(settings, runtime));
}

Report assemble_fisher(const networks::AssembleSettings& settings, Runtime& runtime) {
  return describe_fisher(settings.file.output.label, networks::fisher_of_arrays(settings, runtime));
}

}  // namespace

std::vector<Command> net_commands() {
  return {
      make_command("net train", "Train a multilayer network by the natural gradient",
                   "--features table.csv --labels table.csv:kind --hidden 16 -o net.h5", train_network),
      make_command("net predict", "Give a network's predictions", "net.h5 table.csv -o predictions.csv",
                   predict_with_network),
      make_command("net fisher", "Assemble a network's Fisher matrix, with its spectrum",
                   "net.h5 table.csv -o blocks.h5", network_fisher),
      make_command("net assemble", "Assemble Fisher blocks from another model's activations and gradients",
                   "activations.h5 gradients.h5 --damping 1e-3 -o factors.h5", assemble_fisher)};
}

}  // namespace infogeo::drivers
