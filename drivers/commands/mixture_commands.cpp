#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "drivers/commands/command.hpp"
#include "engine/mixtures/prediction.hpp"
#include "engine/mixtures/summary.hpp"
#include "engine/mixtures/training.hpp"

namespace infogeo::drivers {
namespace {

Report train_mixture(const mixtures::TrainSettings& settings, Runtime& runtime) {
  const mixtures::TrainResult result = mixtures::train(settings, runtime);
  const RunResult& run = result.run;
  const SviSettings& svi = result.settings.svi;
  const double rate = run.items > 0 ? static_cast<double>(run.items) / run.seconds : 0;
  Report report{{{"file", settings.run.output.label},
                 {"rows", result.rows},
                 {"columns", result.columns},
                 {"outliers", result.outliers},
                 {"components", settings.components},
                 {"components_in_use", result.components_in_use},
                 {"bound", result.bound ? Json(*result.bound) : Json()},
                 {"steps", run.steps},
                 {"batch", *svi.batch},
                 {"epochs", *svi.epochs},
                 {"seconds", run.seconds},
                 {"rows_per_second", rate},
                 {"device", "cpu"},
                 {"ranks", runtime.ranks().size()},
                 {"threads", runtime.threads()},
                 {"complete", run.status.complete},
                 {"stop_reason", run.status.stop_reason}}};
  report.text = fmt::format("{}: {} of {} components in use after {} steps (batch {}, {} epochs planned)\n",
                            printable(settings.run.output.label), result.components_in_use,
                            settings.components, run.steps, *svi.batch, *svi.epochs);
  if (result.bound) report.text += fmt::format("Evidence lower bound: {:.4f} nats per row.\n", *result.bound);
  if (run.items > 0)
    report.text +=
        fmt::format("Fitted {} rows in {:.2f} s, {:.0f} a second.\n", run.items, run.seconds, rate);
  if (!run.status.complete) {
    report.status = stopped_early;
    report.text +=
        fmt::format("Stopped early ({}) with a checkpoint; add --resume to go on.\n", run.status.stop_reason);
  }
  return report;
}

Report predict_mixture(const mixtures::PredictSettings& settings, Runtime& runtime) {
  const mixtures::PredictResult result = mixtures::predict(settings, runtime);
  Report report{{{"rows", result.rows}, {"mean_log_density", result.mean_log_density}}};
  if (!settings.output.label.empty()) {
    report.json["file"] = settings.output.label;
    report.text = fmt::format("{}: each row's component, log density and responsibilities\n",
                              printable(settings.output.label));
  }
  report.text += fmt::format("Mean log density: {:.4f} nats over {} rows (higher is better)\n",
                             result.mean_log_density, result.rows);
  return report;
}

struct MixtureShowSettings {
  std::string model;
  Index max_columns = 6;

  void declare(SettingList& list) {
    list.argument("model", model, "From 'mixture train'");
    list.integer("max-columns", max_columns, {0}, "Columns to print; --json has all");
  }
};

/// With enough digits to show the mean to a tenth of the deviation, however far it is from 0.
std::string mean_and_deviation(double mean, double deviation) {
  const double digits = std::clamp(std::ceil(std::log10(std::abs(mean) / deviation)) + 2, 4.0, 17.0);
  return fmt::format("{:.{}g} +- {:.3g}", mean, static_cast<int>(digits), deviation);
}

Report show_mixture(const MixtureShowSettings& settings, Runtime& runtime) {
  mixtures::Summary summary;
  runtime.ranks().on_root([&] { summary = mixtures::summarise(settings.model, runtime); });
  const Index shown = std::min(settings.max_columns, summary.columns);
  std::vector<std::string> headings = {"component", "weight"};
  for (Index j = 0; j < shown; ++j)
    headings.push_back(summary.column_names.empty() ? std::to_string(j) : printable(summary.column_names[j]));
  TextTable table(0);
  table.add(headings);

  Report report{{{"column_names", summary.column_names}, {"components", Json::array()}}};
  for (const mixtures::ComponentSummary& one : summary.in_use) {
    std::vector<std::string> cells = {std::to_string(one.component),
                                      fmt::format("{:.2f}%", 100 * one.weight)};
    for (Index j = 0; j < shown; ++j) cells.push_back(mean_and_deviation(one.mean[j], one.deviation[j]));
    table.add(cells);
    report.json["components"].push_back({{"component", one.component},
                                         {"weight", one.weight},
                                         {"rows", one.rows},
                                         {"mean", one.mean},
                                         {"standard_deviation", one.deviation}});
  }
  report.text = table.text() +
                fmt::format("{} of {} components in use; mean +- standard deviation in {} of {} columns.\n",
                            summary.in_use.size(), summary.components, shown, summary.columns);
  return report;
}

}  // namespace

Report describe_mixture(const std::string& path, const Runtime& runtime) {
  const mixtures::Summary summary = mixtures::summarise(path, runtime);
  return {{{"file", path}, {"columns", summary.columns}},
          fmt::format("{}: a Gaussian mixture over {} columns, with {} of {} components in use\n", path,
                      summary.columns, summary.in_use.size(), summary.components)};
}

std::vector<Command> mixture_commands() {
  return {make_command("mixture train", "Fit a Bayesian Gaussian mixture by stochastic variational inference",
                       "table.csv --columns length --components 2 -o mixture.h5", train_mixture),
          make_command("mixture predict", "Write each row's component, responsibilities and log density",
                       "mixture.h5 table.csv -o components.csv", predict_mixture),
          make_command("mixture show", "Print the components that are in use", "mixture.h5", show_mixture)};
}

}  // namespace infogeo::drivers
