#include "engine/mixtures/training.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "engine/mixtures/detail/mixture_job.hpp"
#include "engine/mixtures/summary.hpp"
#include "engine/runtime/shared_input.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::mixtures {
namespace {

constexpr Index most_components = 4096;
constexpr Index most_statistics = Index{1} << 26;
constexpr Index default_steps = 500;

ArrayReader open_training_rows(const TrainSettings& settings, const Ranks& ranks) {
  std::vector<std::string> names;
  for (const auto name : std::views::split(settings.columns, ','))
    names.emplace_back(name.begin(), name.end());
  ArrayReader array = open_rows(settings.array, names, ranks);
  if (!names.empty() && array.headings() != names)
    throw InputError(fmt::format("--columns needs a table with a header, which {} is not", array.name()));
  return array;
}

void require_feasible(const TrainSettings& settings, const ArrayReader& array) {
  const Moments layout{array.item_size(), settings.covariance == "diagonal"};
  if (array.items() < settings.components) {
    throw InputError(fmt::format("{} has {} row{}, fewer than the {} components\nLower --components.",
                                 array.name(), array.items(), array.items() == 1 ? "" : "s",
                                 settings.components));
  }
  if (layout.columns > most_statistics || layout.size() > most_statistics / settings.components) {
    throw InputError(
        fmt::format("{} components over the {} columns of {} would have more than {} parameters\n"
                    "Use fewer of either{}. The first axis must count the rows.",
                    settings.components, layout.columns, array.name(), most_statistics,
                    layout.diagonal ? "" : ", or --covariance diagonal"));
  }
  if (*settings.degrees_of_freedom <= layout.block() - 1) {
    throw InputError(fmt::format("--degrees-of-freedom is {}, but with {} columns it must be above {}",
                                 *settings.degrees_of_freedom, layout.columns, layout.block() - 1));
  }
}

void choose_mixture_defaults(TrainSettings& settings, const ArrayReader& array) {
  if (!settings.weight_prior) settings.weight_prior = 1.0 / settings.components;
  if (!settings.degrees_of_freedom) settings.degrees_of_freedom = array.item_size();
  // A row costs far less than a document and says less, so batches are larger than for topics.
  SviSettings& svi = settings.svi;
  if (!svi.batch) svi.batch = std::min(array.items(), std::clamp<Index>(array.items() / 50, 2048, 16384));
  if (!svi.epochs)
    svi.epochs = svi.epochs_to_reach(std::max(default_steps, settings.run.steps.value_or(0)), array.items());
}

void mind_constant_columns(const std::vector<Index>& constant, const ArrayReader& array, double ridge,
                           const Runtime& runtime) {
  if (constant.empty()) return;
  const std::string found =
      fmt::format("{} of {} is constant{}", column_name(array, constant[0]), array.name(),
                  constant.size() > 1 ? fmt::format(" (as are {} more)", constant.size() - 1) : "");
  if (ridge == 0) throw InputError(found + "\nLeave it out, or give a --ridge above 0.");
  runtime.note(fmt::format("{}, so every component gets the variance {} there", found, ridge));
}

}  // namespace

void TrainSettings::declare(SettingList& list) {
  list.argument("array", array, "An ARRAY with an item in each row");
  list.text("columns", columns, "A,B,...", "Of a table with a header, the columns to use")
      .by_default("all")
      .operational();  // a resume matches the values
  list.integer("components", components, {1, most_components}, "Most components, K; surplus ones go unused");
  list.choice("covariance", covariance, {"full", "diagonal"}, "The form of each component's covariance");
  list.real("weight-prior", weight_prior, {1e-9, 1e9}, "Prior count of each component, in rows")
      .by_default("1/K");
  list.real("mean-prior", mean_prior, {1e-9, 1e9}, "Pull of the data's mean on a component's, in rows");
  list.real("covariance-prior", covariance_prior, {1e-9, 1e9},
            "Prior scatter of a component, in units of the data's covariance");
  list.real("degrees-of-freedom", degrees_of_freedom, {1e-9, 1e9}, "Of the Wishart prior")
      .by_default("the number of columns");
  list.real("ridge", ridge, {0, 1}, "Added to every variance, as a share of its column's");
  list.flag("no-merges", no_merges, "Never merge two components, even if that raises the bound");
  list.integer("batch", svi.batch, {1, INT32_MAX}, "Rows per update, over all ranks")
      .by_default("rows/50, from 2048 to 16384");
  list.integer("epochs", svi.epochs, {1, 1'000'000'000}, "Passes over the rows")
      .by_default(fmt::format("enough for {} updates", default_steps))
      .budget();
  list.real("kappa", svi.kappa, {0, 1}, "Forgetting rate: update t has size (tau + t)^-kappa");
  list.real("tau", svi.tau, {0, 1e12}, "Delay, in updates, that damps the first ones");
  list.choice("resident", resident, {"auto", "yes", "no"},
              "Keep each rank's rows in memory (auto: up to 1 GiB), rather than stream them")
      .operational();
  run.declare(list);
}

TrainResult train(TrainSettings settings, Runtime& runtime) {
  Run run(runtime, settings.run, {array_path(settings.array)});
  const ArrayReader array = open_training_rows(settings, runtime.ranks());
  const std::optional<Index> given_epochs = settings.svi.epochs;
  choose_mixture_defaults(settings, array);
  require_feasible(settings, array);

  const Hdf5File* checkpoint = run.open_checkpoint(model_format);
  if (checkpoint != nullptr) {
    require_trained_on(*checkpoint, array, std::nullopt);
    run.require_same(settings);
    settings.svi.resume_epochs(run, given_epochs, settings.run.steps, array.items());
  }
  const Moments layout{array.item_size(), settings.covariance == "diagonal"};
  run.plan_checkpoints(4 * 8 * settings.components * layout.size());
  say_that_no_gpu_is_used(runtime);

  const Index sample_rows = std::min(array.items(), std::max<Index>(8192, 32 * settings.components));
  Survey survey = survey_rows(array, checkpoint != nullptr ? 0 : sample_rows, runtime);
  if (checkpoint != nullptr) require_trained_on(*checkpoint, array, survey.fingerprint);
  mind_constant_columns(survey.constant_columns, array, settings.ridge, runtime);

  MixtureJob job(settings, array, std::move(survey), runtime);
  if (checkpoint != nullptr) {
    job.resume(*checkpoint);
  } else {
    job.start();
  }
  const RunResult result = run.finish(job);
  return {result, settings, array.items(), array.item_size(), job.components_in_use(), job.recent_bound()};
}

}  // namespace infogeo::mixtures
