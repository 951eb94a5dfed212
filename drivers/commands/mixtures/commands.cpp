
#include <algorithm>
#include <cmath>

#include "drivers/commands/run_report.hpp"
#include "engine/io/errors.hpp"
#include "engine/mixtures/prediction.hpp"
#include "engine/mixtures/training.hpp"
#include "engine/runtime/shared_input.hpp"

namespace infogeo::drivers {
namespace {

/// A user's array with an item a row. A table with a header gives the `columns`, if any are named.
/// Collective.
Items open_rows(const Source& source, const std::vector<std::string>& columns, const Ranks& ranks) {
  Items rows(source, {.item_rank = ArrayForm::rest, .columns = columns}, ranks);
  if (rows.size() == 0) throw input_error("{} has no rows", rows.array().name());
  return rows;
}

mixtures::Model read_mixture(const Source& source, const Runtime& runtime) {
  const Hdf5File file = Hdf5File::open(source, mixtures::model_format);
  warn_if_unfinished(file, runtime);
  return mixtures::Model::read(file);
}

struct MixtureTrainSettings : mixtures::TrainOptions {
  Source array;
  RunSettings run;

  void declare(SettingList& list) {
    list.argument("array", array, "An ARRAY with an item in each row");
    list.integer("components", components, {1, 4096}, "Most components, K; surplus ones go unused");
    list.choice("covariance", covariance, "The form of each component's covariance");
    list.real("weight-prior", weight_prior, {1e-9, 1e9}, "Prior count of each component, in rows")
        .by_default("1/K");
    list.real("mean-prior", mean_prior, {1e-9, 1e9}, "Pull of the data's mean on a component's, in rows")
        .by_default("by how far apart the clusters lie");
    list.real("covariance-prior", covariance_prior, {1e-9, 1e9},
              "Prior scatter of a component, in units of the data's covariance")
        .by_default("3 times the covariance within a cluster");
    list.real("degrees-of-freedom", degrees_of_freedom, {1e-9, 1e9}, "Of the Wishart prior")
        .by_default("the number of columns");
    list.real("ridge", ridge, {0, 1}, "Added to every variance, as a share of its column's")
        .by_default("1e-10, or less if the clusters are tighter");
    list.flag("no-merges", no_merges, "Never merge two components, even if that raises the bound");
    list.integer("batch", svi.batch, {1, INT32_MAX}, "Rows per update, over all ranks")
        .by_default("all up to 16384; else rows/50, from 2048 to 16384");
    list.integer("epochs", svi.epochs, {1, 1'000'000'000}, "Passes over the rows")
        .by_default(fmt::format("enough for {} updates", default_steps))
        .budget();
    list.real("kappa", kappa, {0, 1}, "Forgetting rate: update t has size (tau + t)^-kappa")
        .by_default("0 with the default batch of all rows; else 0.5");
    list.real("tolerance", tolerance, {0, 1},
              "Stop when an update changes the bound by less, in nats per row")
        .by_default("1e-4 with that batch, unless --epochs is given; else none");
    list.real("tau", svi.tau, {0, 1e12}, "Delay, in updates, that damps the first ones");
    list.choice("resident", resident,
                "Keep each rank's rows in memory (auto: up to 1 GiB), rather than stream them")
        .operational();
    list.include(run);
  }
};

Report train_mixture(const MixtureTrainSettings& given, Runtime& runtime) {
  MixtureTrainSettings settings = given;
  Run run(runtime, settings.run, {array_file(settings.array)});
  const Hdf5File* checkpoint = run.open_checkpoint(mixtures::model_format);
  const Items rows = open_rows(settings.array, recorded_columns(checkpoint, "/columns"), runtime.ranks());
  const ArrayReader& array = rows.array();
  settings.complete(array, settings.run.steps);
  if (checkpoint != nullptr) {
    mixtures::require_trained_on(*checkpoint, array, std::nullopt);
    require_same(run, settings);
    settings.svi.resume_epochs(run, given.svi.epochs, settings.run.steps, array.items());
  }
  run.plan_checkpoints(4 * 8 * settings.components * settings.layout(array.item_size()).size());
  const std::string device = runtime.device().kind();  // a missing GPU is refused before the long work

  mixtures::Survey survey = mixtures::survey_for_training(rows, settings, checkpoint, runtime);
  const std::vector<Index> outliers = survey.outliers;
  mixtures::MixtureJob job(settings, rows, std::move(survey), runtime);
  if (checkpoint != nullptr) {
    job.resume(*checkpoint);
  } else {
    job.start();
  }
  const RunResult result = run.finish(job, recorded_settings(settings));

  const SviSettings& svi = settings.svi;
  const std::optional<double> bound = job.recent_bound();
  const double rate = result.items > 0 ? static_cast<double>(result.items) / result.seconds : 0;
  Report report{{{"file", settings.run.output.label},
                 {"rows", array.items()},
                 {"columns", array.item_size()},
                 {"outliers", outliers},
                 {"components", settings.components},
                 {"components_in_use", job.components_in_use()},
                 {"bound", bound ? Json(*bound) : Json()},
                 {"steps", result.steps},
                 {"batch", *svi.batch},
                 {"epochs", *svi.epochs},
                 {"seconds", result.seconds},
                 {"rows_per_second", rate},
                 {"device", result.items > 0 ? runtime.computing_device() : device},
                 {"ranks", runtime.ranks().size()},
                 {"threads", runtime.threads()},
                 {"complete", result.status.complete},
                 {"stop_reason", result.status.stop_reason}}};
  report.text = fmt::format("{}: {} of {} components in use after {} steps (batch {}, {} epochs planned)\n",
                            printable(settings.run.output.label), job.components_in_use(),
                            settings.components, result.steps, *svi.batch, *svi.epochs);
  if (bound) report.text += fmt::format("Evidence lower bound: {:.4f} nats per row.\n", *bound);
  if (result.items > 0)
    report.text +=
        fmt::format("Fitted {} rows in {:.2f} s, {:.0f} a second.\n", result.items, result.seconds, rate);
  if (!result.status.complete) {
    report.status = stopped_early;
    report.text += fmt::format("Stopped early ({}) with a checkpoint; add --resume to go on.\n",
                               result.status.stop_reason);
  }
  return report;
}

enum class MixturePrecision { automatic, f32, f64 };
constexpr auto names_of(MixturePrecision /*unused*/) { return std::array{"auto", "f32", "f64"}; }

struct MixturePredictSettings {
  Source model;
  Source array;
  MixturePrecision precision = MixturePrecision::automatic;
  Sink output;

  void declare(SettingList& list) {
    list.argument("model", model, "From 'mixture train'");
    list.argument("array", array, "An ARRAY with an item in each row");
    list.choice("precision", precision, "Of the output; auto takes the input's");
    list.output(output, "The predictions: .h5, .npy, .csv or .csv.gz").by_default("none, to score only");
  }
};

Report predict_mixture(const MixturePredictSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  require_same_on_all_ranks(ranks, settings.model);
  const mixtures::Model model = read_mixture(settings.model, runtime);
  const Items rows = open_rows(settings.array, model.column_names, ranks);
  const ArrayReader& array = rows.array();
  const Index width = model.prior.layout.columns;
  if (array.item_size() != width) {
    throw input_error("{} has {} values in each of its {} rows, but {} was trained on {}", array.name(),
                      array.item_size(), array.items(), settings.model, width);
  }
  Element precision = settings.precision == MixturePrecision::f32 ? Element::float32 : Element::float64;
  if (settings.precision == MixturePrecision::automatic) precision = array.precision();
  ResultLayout layout = mixtures::prediction_layout(model, array, precision);
  layout.attributes = recorded_settings(settings);
  ResultStream stream(runtime, settings.output, {settings.model, array.file()}, std::move(layout));
  const double mean = mixtures::predict(
      model, rows, stream, settings.output.empty() ? std::nullopt : std::optional(precision), runtime);
  stream.finish({{"mean_log_density", mean}});

  Report report{{{"rows", array.items()}, {"mean_log_density", mean}}};
  if (!settings.output.empty()) {
    report.json["file"] = settings.output.label;
    report.text = fmt::format("{}: each row's component, log density and responsibilities\n",
                              printable(settings.output.label));
  }
  report.text +=
      fmt::format("Mean log density: {:.4f} nats over {} rows (higher is better)\n", mean, array.items());
  return report;
}

struct MixtureShowSettings {
  Source model;
  Index max_columns = 6;

  void declare(SettingList& list) {
    list.argument("model", model, "From 'mixture train'");
    list.integer("max-columns", max_columns, {0}, "Columns to print; --json has all");
  }
};

/// Prints enough digits to show the mean to a tenth of the deviation, however far it is from 0.
std::string mean_and_deviation(double mean, double deviation) {
  const double digits = std::clamp(std::ceil(std::log10(std::abs(mean) / deviation)) + 2, 4.0, 17.0);
  return fmt::format("{:.{}g} +- {:.3g}", mean, static_cast<int>(digits), deviation);
}

Report show_mixture(const MixtureShowSettings& settings, Runtime& runtime) {
  mixtures::Model model;
  std::vector<mixtures::ComponentSummary> in_use;
  runtime.ranks().on_root([&] {
    model = read_mixture(settings.model, runtime);
    in_use = model.summarise(runtime.threads());
  });
  const Index columns = model.prior.layout.columns;
  const Index shown = std::min(settings.max_columns, columns);
  std::vector<std::string> headings = {"component", "weight"};
  for (Index j = 0; j < shown; ++j)
    headings.push_back(model.column_names.empty() ? std::to_string(j) : printable(model.column_names[j]));
  TextTable table(0);
  table.add(headings);

  Report report{{{"column_names", model.column_names}, {"components", Json::array()}}};
  for (const mixtures::ComponentSummary& one : in_use) {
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
                            in_use.size(), model.components(), shown, columns);
  return report;
}

}  // namespace

Report describe_mixture(const Source& source, const Runtime& runtime) {
  const mixtures::Model model = read_mixture(source, runtime);
  return {
      {{"file", source.label()}, {"columns", model.prior.layout.columns}},
      fmt::format("{}: a Gaussian mixture over {} columns, with {} of {} components in use\n", source,
                  model.prior.layout.columns, model.summarise(runtime.threads()).size(), model.components())};
}

std::vector<Command> mixture_commands() {
  return {make_command("mixture train", "Fit a Bayesian Gaussian mixture by stochastic variational inference",
                       "table.csv --columns length --components 2 -o mixture.h5", train_mixture),
          make_command("mixture predict", "Write each row's component, responsibilities and log density",
                       "mixture.h5 table.csv -o components.csv", predict_mixture),
          make_command("mixture show", "Print the components that are in use", "mixture.h5", show_mixture)};
}

}  // namespace infogeo::drivers
