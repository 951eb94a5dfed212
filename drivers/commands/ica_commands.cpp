#include <fmt/format.h>

#include "drivers/commands/run_report.hpp"
#include "engine/ica/commands.hpp"

namespace infogeo::drivers {
namespace {

Report train_unmixing(const ica::TrainSettings& settings, Runtime& runtime) {
  const ica::TrainResult result = ica::train(settings, runtime);
  const RunResult& run = result.run;
  Report report{{{"file", settings.run.output.label},
                 {"samples", result.samples},
                 {"channels", result.channels},
                 {"components", result.components},
                 {"gradient", result.gradient}},
                fmt::format("{}: {} sources of {} channels after {} steps, in {:.1f} s (stop reason: {})\n",
                            settings.run.output.label, result.components, result.channels, run.steps,
                            run.seconds, run.status.stop_reason)};
  report_run(run, runtime, report);
  if (run.status.stop_reason == "iterations" || run.status.stop_reason == "stalled")
    report.warnings.push_back(fmt::format(
        "the gradient is still {:.2g}; sources that are Gaussian or dependent settle slowly or never",
        result.gradient));
  return report;
}

Report separate_sources(const ica::SeparateSettings& settings, Runtime& runtime) {
  const Index samples = ica::separate(settings, runtime);
  return {{{"output", settings.output.label}, {"samples", samples}},
          fmt::format("Wrote {}: {} samples\n", settings.output.label, samples)};
}

}  // namespace

std::vector<Command> ica_commands() {
  return {make_command("ica train", "Find independent sources in mixed signals", "channels.csv -o ica.h5",
                       train_unmixing),
          make_command("ica separate", "Give the sources of signals, or mix sources back",
                       "ica.h5 channels.csv -o sources.csv", separate_sources)};
}

}  // namespace infogeo::drivers
