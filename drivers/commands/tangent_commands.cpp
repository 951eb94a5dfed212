#include <fmt/format.h>
#include <fmt/ranges.h>

#include "drivers/commands/run_report.hpp"
#include "engine/networks/atlas.hpp"
#include "engine/networks/neighbours.hpp"
#include "engine/networks/pretraining.hpp"

namespace infogeo::drivers {
namespace {

Report pretrain_encoder(const networks::PretrainSettings& settings, Runtime& runtime) {
  const networks::PretrainResult result = networks::pretrain(settings, runtime);
  const RunResult& run = result.run;
  Report report{{{"file", settings.run.output.path}, {"widths", result.encoder.widths}},
                fmt::format("{}: a {} encoder after {} steps, in {:.1f} s (stop reason: {})\n",
                            settings.run.output.path, fmt::join(result.encoder.widths, "-"), run.steps,
                            run.seconds, run.status.stop_reason)};
  if (!std::isnan(result.loss)) {
    report.json.update({{"loss", result.loss}, {"penalty", result.penalty}});
    report.text += fmt::format("  last epoch  loss {:<9.4g} penalty {:.4g}\n", result.loss, result.penalty);
  }
  report_run(run, runtime, report);
  return report;
}

Report chart_examples(const networks::AtlasSettings& settings, Runtime& runtime) {
  const networks::AtlasResult result = networks::write_atlas(settings, runtime);
  return {{{"output", settings.output.path}, {"examples", result.examples}, {"tangents", result.tangents}},
          fmt::format("Wrote {}: {} tangents at each of {} examples\n", settings.output.path, result.tangents,
                      result.examples)};
}

Report ask_neighbours(const networks::NeighbourSettings& settings, Runtime& runtime) {
  const networks::NeighbourResult result = networks::classify_by_neighbours(settings, runtime);
  Report report;
  report.json["tested"] = result.tested;
  if (!settings.output.path.empty()) {
    report.json["output"] = settings.output.path;
    report.text = fmt::format("Wrote {}: labels for {} examples\n", settings.output.path, result.tested);
  }
  if (result.correct) {
    const double accuracy = static_cast<double>(*result.correct) / static_cast<double>(result.tested);
    report.json.update({{"correct", *result.correct}, {"accuracy", accuracy}});
    report.text +=
        fmt::format("Accuracy {:.2f}%: {} of {}\n", 100 * accuracy, *result.correct, result.tested);
  }
  return report;
}

}  // namespace

std::vector<Command> tangent_commands() {
  return {make_command("net pretrain", "Train a stack of contractive auto-encoders",
                       "images.h5 --hidden 500 -o encoder.h5", pretrain_encoder),
          make_command("net atlas", "Find the data's tangents at each example, from an encoder",
                       "encoder.h5 images.h5 -o atlas.h5", chart_examples),
          make_command("net neighbours", "Classify by the nearest tangent planes",
                       "images.h5 classes.h5 more.h5 --tangents atlas.h5 -o guesses.csv", ask_neighbours)};
}

}  // namespace infogeo::drivers
