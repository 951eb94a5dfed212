#include <fmt/format.h>
#include <fmt/ranges.h>

#include "drivers/commands/run_report.hpp"
#include "engine/networks/neighbours.hpp"

namespace infogeo::drivers {
namespace {

Report ask_neighbours(const networks::NeighbourSettings& settings, Runtime& runtime) {
  const networks::NeighbourResult result = networks::classify_by_neighbours(settings, runtime);
  Report report;
  report.json["tested"] = result.tested;
  if (!settings.output.label.empty()) {
    report.json["output"] = settings.output.label;
    report.text = fmt::format("Wrote {}: labels for {} examples\n", settings.output.label, result.tested);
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

std::vector<Command> net_neighbour_commands() {
  return {make_command("net neighbours", "Classify by the nearest tangent planes",
                       "images.h5 classes.h5 more.h5 --tangents atlas.h5 -o guesses.csv", ask_neighbours)};
}

}  // namespace infogeo::drivers
