#include <fmt/format.h>

#include "drivers/commands/command.hpp"
#include "engine/evolution/objectives/export.hpp"

namespace infogeo::drivers {
namespace {

Report export_evaluations(const evolution::ExportSettings& settings, Runtime& runtime) {
  const evolution::ExportSummary summary = evolution::export_journal(settings, runtime);
  return {{{"output", settings.output.label},
           {"evaluations", summary.evaluations},
           {"failures", summary.failures}},
          fmt::format("Wrote {}: {} evaluations, of which {} failed\n", settings.output.label,
                      summary.evaluations, summary.failures)};
}

}  // namespace

Command nes_export_command() {
  return make_command("nes export", "Write every evaluation in a search's journal as a table",
                      "state.h5 -o evaluations.csv", export_evaluations);
}

}  // namespace infogeo::drivers
