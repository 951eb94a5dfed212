#include "engine/policies/training.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/io/array/array_reader.hpp"
#include "engine/policies/detail/policy_job.hpp"
#include "engine/policies/detail/scoring.hpp"
#include "engine/runtime/shared_input.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::policies {
namespace {

void complete(TrainSettings& settings, const Task& task, int ranks) {
  const bool is_table = settings.task.is_table();
  settings.learning.complete(is_table);
  settings.task.horizon = task.horizon;
  if (settings.hidden.empty()) settings.hidden = task.spaces.is_discrete() ? "none" : "16";
  if (settings.scaling.empty()) settings.scaling = is_table || !settings.initial.empty() ? "none" : "columns";
  if (settings.target && settings.no_target)
    throw InputError(fmt::format("{} and {} are both given", key("target"), key("no-target")));
  if (!settings.target && !settings.no_target) settings.target = task.solved_at;
  if (ceil_div(settings.learning.episodes, ranks) * (task.horizon + 1) > INT32_MAX)
    throw InputError(fmt::format("a rank could have over 2^31 steps in an update\nLower {} or {}.",
                                 key("episodes"), key("horizon")));
}

void start_from(const std::string& specification, Policy& policy) {
  const ArrayReader array(specification, {});
  if (array.items() != policy.weights() && array.items() != policy.size())
    throw InputError(fmt::format(
        "{} {} has {} numbers, but a {} policy has {} weights\nCheck {}.", key("initial"), array.name(),
        array.items(), fmt::join(policy.architecture.widths, "-"), policy.weights(), key("hidden")));
  array.read(0, array.items(), std::begin(policy.parameters));
  for (Index j = 0; j < array.items(); ++j) {
    if (!std::isfinite(policy.parameters[j]))
      throw InputError(fmt::format("{} {} is not finite", key("initial"), array.item_name(j)));
  }
}

/// Standardises by what the policy sees in some episodes, and returns their steps. Collective.
Index survey_observations(Task& task, Policy& policy, Index episodes, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Index n = task.spaces.observations;
  std::vector<double> seen;
  ranks.try_on_each([&] {
    Player player(task, policy, Purpose::survey, runtime);
    player.play(as_one_row(policy.parameters), Range{0, episodes}.piece(ranks.rank(), ranks.size()), false,
                true);
    const std::vector<double> log = player.observations().to_host();
    for (Index first = 0; const EpisodeSummary& episode : player.summaries()) {
      seen.insert(seen.end(), log.begin() + first * n, log.begin() + (first + episode.length + 1) * n);
      first += player.pitch();
    }
  });
  const Vector all = vector_of(ranks.join(seen));
  const Index rows = std::ssize(all) / n;
  for (Index j = 0; j < n; ++j) {
    Vector column = all[std::slice(j, rows, n)];
    const double mean = policy.input.offset[j] = column.sum() / static_cast<double>(rows);
    column -= mean;
    const double spread = std::sqrt((column * column).sum() / static_cast<double>(rows));
    policy.input.scale[j] = spread > 1e-9 * std::abs(mean) ? spread : std::max(std::abs(mean), 1.0);
  }
  return rows - episodes;
}

/// Refuses a resume that would change the run, and returns the stored policy.
Policy match_policy_file(TrainSettings& settings, const Task& task, const Run& run, const Hdf5File& file) {
  Policy policy = Policy::read(file);
  if (file.attribute<std::string>("environment") != task.identity || policy.spaces != task.spaces)
    throw InputError(fmt::format(
        "cannot resume {}: it was trained in another environment ({}, with {})\nGive that, or give {} "
        "another name.",
        file.name(), file.attribute<std::string>("environment"), policy.spaces.describe(), key("output")));
  run.require_same(settings);
  settings.max_environment_steps =
      run.resumed_budget("max-environment-steps", settings.max_environment_steps);
  return policy;
}

}  // namespace

void TrainSettings::declare(SettingList& list) {
  list.include(task);
  list.text("hidden", hidden, "N,N,...", "The widths of the policy's hidden layers, or none")
      .by_default("none, or 16 for continuous actions");
  list.text("initial", initial, "ARRAY", "The first parameters, such as those that nes minimize found")
      .operational();
  list.choice("scaling", scaling, {"columns", "none"},
              "Standardise the observations by those of a first batch")
      .by_default("columns; none for a table or with --initial");
  list.include(learning);
  list.real("target", target, {-1e300, 1e300}, "Stop once the mean return is surely this high")
      .by_default("475 for cartpole, else none");
  list.flag("no-target", no_target, "Spend the whole budget, even on cartpole");
  list.integer("max-environment-steps", max_environment_steps, {1},
               "Stop after the update that reaches this many")
      .by_default("1000000")
      .budget();
  list.integer("eval-episodes", eval_episodes, {0, 1 << 30},
               "Fresh episodes that score the policy at the end")
      .operational();
  list.include(run);
}

TrainResult train(TrainSettings settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  std::vector<std::string> inputs = settings.task.paths();
  if (!settings.initial.empty()) inputs.push_back(array_path(settings.initial));
  Run run(runtime, settings.run, inputs);

  const Hdf5File* stored = run.open_checkpoint(policy_format);
  if (stored != nullptr && !settings.task.is_given()) {
    if (const auto name = stored->attribute<std::string>("environment"); is_built_in(name))
      settings.task.env = name;
  }
  const std::unique_ptr<Task> task = open_task(settings.task, runtime);
  complete(settings, *task, ranks.size());
  Policy policy = Policy::untrained(task->spaces, settings.hidden, runtime.seed());
  Index survey_steps = 0;
  if (stored != nullptr) {
    ranks.on_each([&] { policy = match_policy_file(settings, *task, run, *stored); });
  } else {
    if (!settings.initial.empty()) {
      require_same_on_all_ranks(ranks, inputs.back());
      ranks.on_each([&] { start_from(settings.initial, policy); });
    }
    constexpr Index survey_episodes = 16;
    if (settings.scaling == "columns")
      survey_steps = survey_observations(*task, policy, survey_episodes, runtime);
  }
  settings.max_environment_steps = settings.max_environment_steps.value_or(1'000'000);

  PolicyJob job(settings, *task, policy, survey_steps, runtime);
  run.plan_checkpoints(job.checkpoint_bytes());
  runtime.collective();
  if (stored != nullptr) ranks.on_each([&] { job.resume(*stored); });
  TrainResult result{run.finish(job), job.environment_steps(), job.steps_done() * settings.learning.episodes,
                     policy.size(), settings.target};
  job.rethrow_failure();
  if (result.run.status.complete && settings.eval_episodes > 0)
    result.returns = score_policy(*task, policy, {.episodes = settings.eval_episodes}, runtime);
  return result;
}

}  // namespace infogeo::policies
