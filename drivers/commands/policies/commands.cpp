
#include "drivers/commands/policies/options.hpp"
#include "drivers/commands/run_report.hpp"
#include "engine/io/errors.hpp"
#include "engine/policies/evaluation.hpp"
#include "engine/policies/training.hpp"
#include "engine/runtime/shared_input.hpp"

namespace infogeo::drivers {
namespace {

using policies::Policy;
using policies::Task;
using policies::TaskSettings;

void report_returns(const policies::Returns& returns, Report& report) {
  report.json.update({{"mean_return", returns.mean},
                      {"standard_error", returns.standard_error},
                      {"least_return", returns.least},
                      {"most_return", returns.most},
                      {"mean_length", returns.mean_length}});
  report.text +=
      fmt::format("Mean return {:.6g}{} over {} fresh episodes, from {:.6g} to {:.6g}\n", returns.mean,
                  returns.episodes > 1 ? fmt::format(" +- {:.2g}", returns.standard_error) : "",
                  returns.episodes, returns.least, returns.most);
}

enum class ObservationScaling { columns, none };
constexpr auto names_of(ObservationScaling /*unused*/) { return std::array{"columns", "none"}; }

struct PolicyTrainSettings {
  TaskSettings task;
  std::string hidden;
  Source initial;
  std::optional<ObservationScaling> scaling;
  policies::LearningSettings learning;
  std::optional<double> target;
  bool no_target = false;
  std::optional<Index> max_environment_steps;
  Index eval_episodes = 100;
  RunSettings run;

  void declare(SettingList& list) {
    list.include(task);
    list.text("hidden", hidden, "N,N,...", "The widths of the policy's hidden layers, or none")
        .by_default("none, or 16 for continuous actions");
    list.input("initial", initial, "ARRAY", "The first parameters, such as those that nes minimize found")
        .operational();
    list.choice("scaling", scaling, "Standardise the observations by those of a first batch")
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
};

/// Fills in what follows from the environment.
void complete(PolicyTrainSettings& settings, const Task& task, int ranks) {
  const bool is_table = settings.task.is_table();
  settings.learning.complete(is_table);
  settings.task.horizon = task.horizon;
  if (settings.hidden.empty()) settings.hidden = task.spaces.is_discrete() ? "none" : "16";
  if (!settings.scaling)
    settings.scaling =
        is_table || !settings.initial.empty() ? ObservationScaling::none : ObservationScaling::columns;
  if (settings.target && settings.no_target)
    throw input_error("{} and {} are both given", key("target"), key("no-target"));
  if (!settings.target && !settings.no_target) settings.target = task.solved_at;
  if (ceil_div(settings.learning.episodes, ranks) * (task.horizon + 1) > INT32_MAX)
    throw input_error("a rank could have over 2^31 steps in an update\nLower {} or {}.", key("episodes"),
                      key("horizon"));
}

/// Refuses a resume that would change the run, and returns the stored policy.
Policy match_policy_file(PolicyTrainSettings& settings, const Task& task, const Run& run,
                         const Hdf5File& file) {
  Policy policy = Policy::read(file);
  if (file.attribute<std::string>("environment") != task.identity || policy.spaces != task.spaces)
    throw input_error(
        "cannot resume {}: it was trained in another environment ({}, with {})\nGive that, or give {} "
        "another name.",
        file.name(), file.attribute<std::string>("environment"), policy.spaces.describe(), key("output"));
  require_same(run, settings);
  settings.max_environment_steps =
      run.resumed_budget("max-environment-steps", settings.max_environment_steps);
  return policy;
}

Report train_policy(const PolicyTrainSettings& given, Runtime& runtime) {
  PolicyTrainSettings settings = given;
  const Ranks& ranks = runtime.ranks();
  std::vector<Source> inputs = settings.task.sources();
  if (!settings.initial.empty()) inputs.push_back(array_file(settings.initial));
  Run run(runtime, settings.run, inputs);

  const Hdf5File* stored = run.open_checkpoint(policies::policy_format);
  if (stored != nullptr && !settings.task.is_given()) {
    if (const auto name = stored->attribute<std::string>("environment"); policies::is_built_in(name))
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
    if (settings.scaling == ObservationScaling::columns)
      survey_steps = survey_observations(*task, policy, runtime);
  }
  settings.max_environment_steps = settings.max_environment_steps.value_or(1'000'000);

  policies::PolicyJob job(settings.learning, {settings.target, *settings.max_environment_steps}, *task,
                          policy, survey_steps, runtime);
  run.plan_checkpoints(job.checkpoint_bytes());
  runtime.collective();
  if (stored != nullptr) ranks.on_each([&] { job.resume(*stored); });
  const RunResult result = run.finish(job, recorded_settings(settings));
  job.rethrow_failure();

  Report report{{{"file", settings.run.output.label},
                 {"environment_steps", job.environment_steps()},
                 {"episodes", job.steps_done() * settings.learning.episodes},
                 {"parameters", policy.size()},
                 {"method", name_of(settings.learning.method)}},
                fmt::format("{}: {} parameters after {} updates of {} and {} environment steps, in {:.1f} s "
                            "(stop reason: {})\n",
                            settings.run.output.label, policy.size(), result.steps, settings.learning.method,
                            job.environment_steps(), result.seconds, result.status.stop_reason)};
  if (result.status.complete && settings.eval_episodes > 0)
    report_returns(score_policy(*task, policy, {.episodes = settings.eval_episodes}, runtime), report);
  if (settings.target && result.status.stop_reason == "budget")
    report.warnings.push_back(fmt::format("the target of {} was not confirmed; {} with a larger {} goes on",
                                          *settings.target, key("resume"), key("max-environment-steps")));
  report_run(result, runtime, report);
  return report;
}

struct PolicyEvalSettings {
  Source policy;
  TaskSettings task;
  Index episodes = 100;
  bool greedy = false;
  bool trajectories = false;
  Sink output;

  void declare(SettingList& list) {
    list.argument("policy", policy, "A file from policy train");
    list.include(task);
    list.integer("episodes", episodes, {1, 1 << 30}, "How many to play");
    list.flag("greedy", greedy, "Take the likeliest action, in place of a random one");
    list.flag("trajectories", trajectories, "Also write each step's observation, action and reward");
    list.output(output, "Each episode's return and length: .h5, .npy, .csv or .csv.gz")
        .optional()
        .by_default("none");
  }
};

Hdf5File open_policy_file(const Source& source, const Runtime& runtime) {
  Hdf5File file = Hdf5File::open(source, policies::policy_format);
  warn_if_unfinished(file, runtime);
  return file;
}

/// What is not given is as in training. A file never makes us load a library, or read another file.
void follow_training(TaskSettings& task, const Hdf5File& file) {
  const auto trained_in = file.attribute<std::string>("environment");
  if (!task.is_given() && !policies::is_built_in(trained_in))
    throw input_error("{} was not trained in a built-in environment\nGive {} or {} again.", file.name(),
                      key("env"), key("env-plugin"));
  if (!task.is_given()) task.env = trained_in;
  if (!task.horizon) task.horizon = file.attribute<Index>("horizon");
  const Attributes stored = file.attributes();
  if (task.is_table() && !task.start_state && stored.contains("start_state"))
    task.start_state = file.attribute<Index>("start_state");
  if (!task.plugin.empty() && task.plugin_argument.empty() && stored.contains("env_argument"))
    task.plugin_argument = file.attribute<std::string>("env_argument");
}

Report evaluate_policy(const PolicyEvalSettings& given, Runtime& runtime) {
  PolicyEvalSettings settings = given;
  const Ranks& ranks = runtime.ranks();
  if (settings.trajectories && settings.output.empty())
    throw input_error("{} needs {}", key("trajectories"), key("output"));
  require_same_on_all_ranks(ranks, settings.policy);
  Policy policy;
  ranks.on_each([&] {
    const Hdf5File file = open_policy_file(settings.policy, runtime);
    policy = Policy::read(file);
    follow_training(settings.task, file);
  });
  const std::unique_ptr<Task> task = open_task(settings.task, runtime);
  if (task->spaces != policy.spaces)
    throw input_error("{} is a policy for {}, but the environment has {}", settings.policy,
                      policy.spaces.describe(), task->spaces.describe());

  policies::Trial trial{settings.episodes, settings.greedy, settings.trajectories};
  ResultLayout layout = episode_layout(*task, trial);
  layout.attributes = recorded_settings(settings);
  layout.attributes.insert({{"environment", task->identity}, {"seed", runtime.seed()}});
  std::vector<Source> inputs = settings.task.sources();
  inputs.push_back(settings.policy);
  ResultStream stream(runtime, settings.output, inputs, std::move(layout));
  trial.stream = &stream;
  const policies::Returns returns = score_policy(*task, policy, trial, runtime);
  stream.finish();

  Report report{{{"episodes", settings.episodes}, {"greedy", settings.greedy}}};
  report_returns(returns, report);
  if (!settings.output.empty()) report.json["output"] = settings.output.label;
  return report;
}

struct PolicyActSettings {
  Source policy;
  Source observations;
  Sink output;

  void declare(SettingList& list) {
    list.argument("policy", policy, "A file from policy train");
    list.argument("observations", observations, "An ARRAY with one in each row");
    list.output(output, "The likeliest actions, with /probabilities if discrete: .h5, .npy, .csv or .csv.gz")
        .required();
  }
};

Report act_by_policy(const PolicyActSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  require_same_on_all_ranks(ranks, settings.policy);
  Policy policy;
  ranks.on_each([&] { policy = Policy::read(open_policy_file(settings.policy, runtime)); });
  const policies::Spaces& spaces = policy.spaces;
  const Items observations(settings.observations, {.item_rank = 1}, ranks);
  const ArrayReader& array = observations.array();
  if (array.item_size() != spaces.observations)
    throw input_error(
        "{} has {} numbers in a row, but {} takes {}\nA numbered state is a row of zeros with a 1 in its "
        "place.",
        array.name(), array.item_size(), settings.policy, spaces.observations);
  std::vector<ResultPart> parts{{"result", Element::float64, {spaces.outputs}}};
  if (spaces.is_discrete())
    parts = {{"result", Element::int64}, {"probabilities", Element::float64, {spaces.outputs}}};
  ResultStream stream(runtime, settings.output, {settings.policy, array.file()},
                      layout_for(observations, std::move(parts), {}, recorded_settings(settings)),
                      /*stays_on_host=*/true);
  write_actions(policy, observations, stream);
  stream.finish();
  return {{{"output", settings.output.label}, {"observations", array.items()}},
          fmt::format("Wrote {}: actions for {} observations\n", settings.output.label, array.items())};
}

}  // namespace

std::vector<Command> policy_commands() {
  return {make_command("policy train", "Learn to act in an environment by natural policy gradients",
                       "--env cartpole -o policy.h5", train_policy),
          make_command("policy eval", "Score a policy in fresh episodes", "policy.h5 -o episodes.csv",
                       evaluate_policy),
          make_command("policy act", "Give a policy's actions", "policy.h5 states.csv -o actions.csv",
                       act_by_policy)};
}

}  // namespace infogeo::drivers
