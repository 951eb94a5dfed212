#include <fmt/format.h>
#include <fmt/ranges.h>

#include "drivers/commands/run_report.hpp"
#include "engine/networks/atlas.hpp"
#include "engine/networks/pretraining.hpp"

namespace infogeo::drivers {
namespace {

Report pretrain_encoder(const networks::PretrainSettings& settings, Runtime& runtime) {
  const networks::PretrainResult result = networks::pretrain(settings, runtime);
  const RunResult& run = result.run;
  Report report{{{"file", settings.run.output.label}, {"widths", result.encoder.widths}},
                fmt::format("{}: a {} encoder after {} steps, in {:.1f} s (stop reason: {})\n",
                            settings.run.output.label, fmt::join(result.encoder.widths, "-"), run.steps,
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
  return {{{"output", settings.output.label}, {"examples", result.examples}, {"tangents", result.tangents}},
          fmt::format("Wrote {}: {} tangents at each of {} examples\n", settings.output.label,
                      result.tangents, result.examples)};
}

}  // namespace

std::vector<Command> tangent_commands() {
  return {make_command("net pretrain", "Train a stack of contractive auto-encoders",
                       "images.h5 --hidden 500 -o encoder.h5", pretrain_encoder),
          make_command("net atlas", "Find the data's tangents at each example, from an encoder",
                       "encoder.h5 images.h5 -o atlas.h5", chart_examples)};
}

}  // namespace infogeo::drivers
