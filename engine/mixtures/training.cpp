#include "engine/mixtures/training.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/mixtures/detail/mixture_job.hpp"
#include "engine/mixtures/summary.hpp"
#include "engine/runtime/shared_input.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::mixtures {
namespace {

constexpr Index most_components = 4096;
constexpr Index most_statistics = Index{1} << 26;
constexpr Index default_steps = 500;

void require_feasible(const TrainSettings& settings, const ArrayReader& array) {
  const Moments layout{array.item_size(), settings.covariance == "diagonal"};
  if (array.items() < settings.components) {
    throw InputError(fmt::format("{} has {} row{}, fewer than the {} components\nLower {}.", array.name(),
                                 array.items(), array.items() == 1 ? "" : "s", settings.components,
                                 key("components")));
  }
  if (layout.columns > most_statistics || layout.size() > most_statistics / settings.components) {
    throw InputError(
        fmt::format("{} components over the {} columns of {} would have more than {} parameters\n"
                    "Use fewer of either{}. The first axis must count the rows.",
                    settings.components, layout.columns, array.name(), most_statistics,
                    layout.diagonal ? "" : fmt::format(", or {}", key("covariance", "diagonal"))));
  }
  if (*settings.degrees_of_freedom <= layout.block() - 1) {
    throw InputError(fmt::format("{} is {}, but with {} columns it must be above {}",
                                 key("degrees-of-freedom"), *settings.degrees_of_freedom, layout.columns,
                                 layout.block() - 1));
  }
}

void choose_mixture_defaults(TrainSettings& settings, const ArrayReader& array) {
  if (!settings.weight_prior) settings.weight_prior = 1.0 / settings.components;
  if (!settings.degrees_of_freedom) settings.degrees_of_freedom = array.item_size();
  // A row costs far less than a document and says less, so batches are larger than for topics.
  SviSettings& svi = settings.svi;
  const bool has_schedule = svi.batch || settings.kappa;
  const Index rows = array.items();
  if (!svi.batch) svi.batch = rows <= 16384 ? rows : std::clamp<Index>(rows / 50, 2048, 16384);
  // A step on all rows has no noise to average out, so it goes the whole way, and shows when it is done.
  const bool is_exact = !has_schedule && svi.batch == rows;
  svi.kappa = *(settings.kappa = settings.kappa.value_or(is_exact ? 0 : 0.5));
  if (is_exact && !svi.epochs && !settings.tolerance) settings.tolerance = 1e-4;
  if (!svi.epochs)
    svi.epochs = svi.epochs_to_reach(std::max(default_steps, settings.run.steps.value_or(0)), array.items());
}

void mind_constant_columns(const std::vector<Index>& constant, const ArrayReader& array,
                           std::optional<double> ridge, const Runtime& runtime) {
  if (constant.empty()) return;
  const std::string found =
      fmt::format("{} of {} is constant{}", column_name(array, constant[0]), array.name(),
                  constant.size() > 1 ? fmt::format(" (as are {} more)", constant.size() - 1) : "");
  if (ridge == 0)
    throw InputError(found + fmt::format("\nLeave it out, or give a {} above 0.", key("ridge")));
  runtime.note(fmt::format("{}, so every component gets the same variance there", found));
}

}  // namespace

void TrainSettings::declare(SettingList& list) {
  list.argument("array", array, "An ARRAY with an item in each row");
  list.integer("components", components, {1, most_components}, "Most components, K; surplus ones go unused");
  list.choice("covariance", covariance, {"full", "diagonal"}, "The form of each component's covariance");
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
  list.real("tolerance", tolerance, {0, 1}, "Stop when an update changes the bound by less, in nats per row")
      .by_default("1e-4 with that batch, unless --epochs is given; else none");
  list.real("tau", svi.tau, {0, 1e12}, "Delay, in updates, that damps the first ones");
  list.choice("resident", resident, {"auto", "yes", "no"},
              "Keep each rank's rows in memory (auto: up to 1 GiB), rather than stream them")
      .operational();
  list.include(run);
}

TrainResult train(TrainSettings settings, Runtime& runtime) {
  Run run(runtime, settings.run, {array_path(settings.array)});
  const Hdf5File* checkpoint = run.open_checkpoint(model_format);
  const ArrayReader array =
      open_rows(settings.array, recorded_columns(checkpoint, "/columns"), runtime.ranks());
  const std::optional<Index> given_epochs = settings.svi.epochs;
  choose_mixture_defaults(settings, array);
  require_feasible(settings, array);

  if (checkpoint != nullptr) {
    require_trained_on(*checkpoint, array, std::nullopt);
    run.require_same(settings);
    settings.svi.resume_epochs(run, given_epochs, settings.run.steps, array.items());
  }
  const Moments layout{array.item_size(), settings.covariance == "diagonal"};
  run.plan_checkpoints(4 * 8 * settings.components * layout.size());
  say_that_no_gpu_is_used(runtime);

  const Index sample_rows = std::min(array.items(), std::max<Index>(8192, 32 * settings.components));
  Survey survey = survey_rows(array, sample_rows, runtime);
  if (checkpoint != nullptr) {
    require_trained_on(*checkpoint, array, survey.fingerprint);
    // The statistics are in the units of the release that began them.
    if (const Units stored = Model::read(*checkpoint).units; stored.scale != survey.units.scale)
      survey = {.units = stored, .reach = HUGE_VAL, .fingerprint = survey.fingerprint};
  }
  if (settings.covariance_prior) survey.grid_variances.clear();  // then the model is the textbook's
  survey.grid_variances.resize(layout.columns);
  const std::vector<Index> outliers = survey.outliers;
  if (!outliers.empty())
    runtime.warn(fmt::format(
        "these rows of {} lie far from all others, and get no weight in the fit: {}{}", array.name(),
        fmt::join(std::span(outliers).first(std::min<std::size_t>(outliers.size(), 20)), ", "),
        outliers.size() > 20 ? fmt::format(", and {} more", outliers.size() - 20) : ""));
  mind_constant_columns(survey.constant_columns, array, settings.ridge, runtime);

  MixtureJob job(settings, array, std::move(survey), runtime);
  if (checkpoint != nullptr) {
    job.resume(*checkpoint);
  } else {
    job.start();
  }
  const RunResult result = run.finish(job);
  return {result,   settings,          array.items(), array.item_size(), job.components_in_use(),
          outliers, job.recent_bound()};
}

}  // namespace infogeo::mixtures
