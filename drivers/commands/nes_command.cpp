#include <fmt/format.h>

#include "drivers/commands/command.hpp"
#include "engine/evolution/minimize.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::drivers {
namespace {

std::string describe_best(const evolution::MinimizeResult& result) {
  constexpr std::size_t most_shown = 20;
  if (std::isnan(result.standing.best_value)) return "";
  std::string text = fmt::format("The best value is {:.12g}, at\n", result.standing.best_value);
  for (std::size_t j = 0; j < std::min(result.best_x.size(), most_shown); ++j)
    text +=
        fmt::format("  {} = {}\n", result.names.empty() ? fmt::format("x{}", j) : printable(result.names[j]),
                    result.best_x[j]);
  if (result.best_x.size() > most_shown)
    text += fmt::format("  and {} more, which --json and -o give\n", result.best_x.size() - most_shown);
  return text;
}

Report report_search(const evolution::MinimizeSettings& settings, Runtime& runtime) {
  const evolution::MinimizeResult result = evolution::minimize(settings, runtime);
  const evolution::Standing& standing = result.standing;
  const RunStatus& status = result.run.status;
  const std::string& output = settings.run.output.label;
  Report report{{{"best_value", standing.best_value},
                 {"best_x", result.best_x},
                 {"evaluations", standing.evaluations},
                 {"generations", standing.generations},
                 {"stop_reason", status.stop_reason},
                 {"complete", status.complete},
                 {"failures", standing.failures},
                 {"restarts", standing.restarts},
                 {"population", standing.population},
                 {"method", settings.search.method},
                 {"seconds", result.run.seconds},
                 {"device", runtime.device().kind()},
                 {"ranks", runtime.ranks().size()}}};
  if (!output.empty()) report.json["file"] = output;
  if (!result.names.empty()) report.json["names"] = result.names;
  if (result.optimum) report.json["optimum"] = *result.optimum;
  report.text = fmt::format("Stopped ({}) after {} evaluations in {} generations{}.\n{}", status.stop_reason,
                            standing.evaluations, standing.generations,
                            standing.restarts > 0 ? fmt::format(" and {} restarts", standing.restarts) : "",
                            describe_best(result));
  if (standing.failures > 0)
    report.warnings.push_back(
        fmt::format("{} of the {} evaluations failed{}", standing.failures, standing.evaluations,
                    result.last_failure.empty() ? "" : "; the last: " + printable(result.last_failure)));
  if (status.stop_reason == "failing" && !output.empty())
    report.warnings.emplace_back(
        fmt::format("once the objective is mended, {} {} goes on", key("resume"), key("accept-changes")));
  if (status.stop_reason == "flat")
    report.warnings.emplace_back(fmt::format("every value was the same; try a larger {}", key("sigma0")));
  if (status.stop_reason == "diverged")
    report.warnings.emplace_back("the search ran away; the objective may have no optimum without bounds");
  if (!status.complete) {
    report.status = output.empty() ? failure : stopped_early;
    report.text += output.empty() ? "Nothing was saved; with -o, a search can be resumed.\n"
                                  : "There is a checkpoint; add --resume to go on.\n";
  }
  return report;
}

}  // namespace

Command nes_minimize_command(evolution::HostFunction function) {
  evolution::MinimizeSettings defaults;
  defaults.objective.function = std::move(function);
  return make_command("nes minimize", "Minimise a black box by natural evolution strategies",
                      "--objective rosenbrock --dim 10 --target 1e-8 -o search.h5", report_search, defaults);
}

}  // namespace infogeo::drivers
