#include "engine/evolution/minimize.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/evolution/detail/search_job.hpp"
#include "engine/runtime/shared_input.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::evolution {
namespace {

/// Collective.
std::string example_of_failure(const Objective& objective, const Ranks& ranks) {
  const std::vector<std::string> failures = ranks.from_each(objective.last_failure());
  const auto found = std::ranges::find_if(failures, [](const std::string& text) { return !text.empty(); });
  return found != failures.end() ? *found : "";
}

}  // namespace

void MinimizeSettings::declare(SettingList& list) {
  list.include(space);
  list.include(objective);
  list.include(search);
  run.declare(list).optional().by_default("none");
  list.flag("accept-changes", accepts_changes,
            "Resume although the objective's files have changed; its best value is forgotten")
      .operational();
}

MinimizeResult minimize(MinimizeSettings settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  settings.objective.check();
  std::vector<std::string> inputs = settings.space.paths();
  for (const std::string& path : inputs) require_same_on_all_ranks(ranks, path);
  std::ranges::copy(settings.objective.paths(), std::back_inserter(inputs));
  std::optional<policies::Contest> contest;
  if (settings.objective.contest.task.is_given()) {
    const Index weights = contest.emplace(settings.objective.contest, runtime).weights();
    if (settings.space.dim.value_or(weights) != weights)
      throw InputError(fmt::format("{} is {}, but the policy has {} weights\nLeave it out.", key("dim"),
                                   *settings.space.dim, weights));
    settings.space.dim = weights;
  }
  ranks.on_each([&] { std::ranges::copy(settings.objective.program_files(), std::back_inserter(inputs)); });
  Run run(runtime, settings.run, inputs);
  const std::string& output = settings.run.output.label;
  const Hdf5File* stored = run.open_checkpoint(search_format);
  SearchSpace space;
  ranks.on_each([&] {
    const std::optional<SearchSpace> earlier =
        stored != nullptr ? std::optional(stored_space(*stored)) : std::nullopt;
    space =
        read_search_space(settings.space, settings.objective.space_defaults(), earlier ? &*earlier : nullptr);
  });
  const std::optional<Index> given_budget = settings.search.max_evaluations;
  settings.search.complete(space.size());
  if (stored != nullptr) {
    require_same_space(space, *stored);
    run.require_same(settings);
    settings.search.max_evaluations = run.resumed_budget("max-evaluations", given_budget);
  }
  run.plan_checkpoints(8 * space.size() * (12 + (settings.search.method == "snes" ? 0 : space.size())));

  const ObjectiveContext context{space,
                                 *settings.search.population,
                                 output,
                                 settings.run.resume,
                                 runtime,
                                 settings.run.output.overwrite,
                                 settings.accepts_changes,
                                 stored != nullptr};
  const OpenObjective objective =
      contest ? open_objective(*contest, context) : open_objective(settings.objective, context);
  SearchJob job(settings, space, objective, run, runtime);
  if (stored != nullptr) job.resume(*stored);
  MinimizeResult result{run.finish(job),          job.optimiser().standing(),
                        job.optimiser().best_x(), space.names,
                        objective.optimum,        example_of_failure(*objective.objective, ranks)};
  if (!result.run.status.complete) return result;
  ranks.try_on_each([&] { objective.objective->finish(); });
  if (const Index count = result.standing.evaluations; count > 0 && result.standing.failures == count) {
    throw Error(fmt::format("all {} evaluations failed, or gave NaN or an infinity\n{}", count,
                            result.last_failure.empty() ? "Check the objective at the start, and the bounds."
                                                        : "The last: " + result.last_failure));
  }
  return result;
}

}  // namespace infogeo::evolution
