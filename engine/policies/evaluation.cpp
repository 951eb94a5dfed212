#include "engine/policies/evaluation.hpp"

#include <fmt/format.h>

#include "engine/io/array/array_reader.hpp"
#include "engine/policies/detail/player.hpp"
#include "engine/policies/detail/scoring.hpp"
#include "engine/runtime/run_loop.hpp"
#include "engine/runtime/shared_input.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::policies {
namespace {

Hdf5File open_policy_file(const std::string& path, const Runtime& runtime) {
  Hdf5File file = Hdf5File::open(path, policy_format);
  warn_if_unfinished(file, runtime);
  return file;
}

/// What is not given is as in training. A file never makes us load a library, or read another file.
void follow_training(TaskSettings& task, const Hdf5File& file) {
  const auto trained_in = file.attribute<std::string>("environment");
  if (!task.is_given() && !is_built_in(trained_in))
    throw InputError(fmt::format("{} was not trained in a built-in environment\nGive {} or {} again.",
                                 file.name(), key("env"), key("env-plugin")));
  if (!task.is_given()) task.env = trained_in;
  if (!task.horizon) task.horizon = file.attribute<Index>("horizon");
  const Attributes stored = file.attributes();
  if (task.is_table() && !task.start_state && stored.contains("start_state"))
    task.start_state = file.attribute<Index>("start_state");
  if (!task.plugin.empty() && task.plugin_argument.empty() && stored.contains("env_argument"))
    task.plugin_argument = file.attribute<std::string>("env_argument");
}

struct ObservationRow {
  const double* values;

  double observation(int j) const { return values[j]; }
};

void write_actions(const Policy& policy, const ArrayReader& observations, ResultWriter& writer) {
  const HostActor owner(policy);
  const Actor actor = owner.get();
  const Index n = policy.spaces.observations;
  std::vector<double> room(actor.room());
  for (Index first = 0; first < observations.items(); first += 1024) {
    std::vector<double> rows(std::min<Index>(1024, observations.items() - first) * n);
    observations.read(first, std::ssize(rows) / n, rows.data());
    std::vector<std::int64_t> choices;
    std::vector<double> reals;
    for (Index i = 0; i < std::ssize(rows) / n; ++i) {
      if (!std::isfinite(Vector(&rows[i * n], n).sum()))
        throw InputError(fmt::format("{} is not finite", observations.item_name(first + i)));
      const double* weights = std::begin(policy.parameters);
      const worlds::Numbers outputs =
          actor.evaluate(ObservationRow{&rows[i * n]}, weights, {room.data()}, Soloist());
      const double shift = steps::Choices{{outputs.data, 1, actor.outputs()}, nullptr}.log_normaliser(0);
      choices.push_back(actor.likeliest(outputs));
      for (int j = 0; j < actor.outputs(); ++j)
        reals.push_back(actor.is_discrete() ? std::exp(outputs[j] - shift) : actor.to_world(outputs[j], j));
    }
    if (actor.is_discrete()) writer.append("result", choices);
    writer.append(actor.is_discrete() ? "probabilities" : "result", reals);
  }
  writer.finish();
}

}  // namespace

void EvalSettings::declare(SettingList& list) {
  list.argument("policy", policy, "A file from policy train");
  list.include(task);
  list.integer("episodes", episodes, {1, 1 << 30}, "How many to play");
  list.flag("greedy", greedy, "Take the likeliest action, in place of a random one");
  list.flag("trajectories", trajectories, "Also write each step's observation, action and reward");
  list.output(output, "Each episode's return and length: .h5, .npy, .csv or .csv.gz")
      .optional()
      .by_default("none");
}

Returns evaluate(EvalSettings settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  if (settings.trajectories && settings.output.label.empty())
    throw InputError(fmt::format("{} needs {}", key("trajectories"), key("output")));
  require_same_on_all_ranks(ranks, settings.policy);
  Policy policy;
  ranks.on_each([&] {
    const Hdf5File file = open_policy_file(settings.policy, runtime);
    policy = Policy::read(file);
    follow_training(settings.task, file);
  });
  const std::unique_ptr<Task> task = open_task(settings.task, runtime);
  if (task->spaces != policy.spaces)
    throw InputError(fmt::format("{} is a policy for {}, but the environment has {}", settings.policy,
                                 policy.spaces.describe(), task->spaces.describe()));

  Trial trial{settings.episodes, settings.greedy, settings.trajectories};
  std::unique_ptr<ResultWriter> writer;
  ranks.on_root([&] {
    if (settings.output.label.empty()) return;
    ResultLayout layout = episode_layout(*task, trial);
    layout.attributes = recorded_settings(settings);
    layout.attributes.insert({{"environment", task->identity}, {"seed", runtime.seed()}});
    std::vector<std::string> inputs = settings.task.paths();
    inputs.push_back(settings.policy);
    writer = ResultWriter::open(settings.output, inputs, std::move(layout));
  });
  trial.writer = writer.get();
  const Returns returns = score_policy(*task, policy, trial, runtime);
  ranks.on_root([&] {
    if (writer) writer->finish();
  });
  return returns;
}

void ActSettings::declare(SettingList& list) {
  list.argument("policy", policy, "A file from policy train");
  list.argument("observations", observations, "An ARRAY with one in each row");
  list.output(output, "The likeliest actions, with /probabilities if discrete: .h5, .npy, .csv or .csv.gz")
      .required();
}

Index act(const ActSettings& settings, Runtime& runtime) {
  Index count = 0;
  runtime.ranks().on_root([&] {
    const Policy policy = Policy::read(open_policy_file(settings.policy, runtime));
    const Spaces& spaces = policy.spaces;
    const ArrayReader observations(settings.observations, {.item_rank = 1});
    if (observations.item_size() != spaces.observations)
      throw InputError(
          fmt::format("{} has {} numbers in a row, but {} takes {}\nA numbered state is a row of zeros with "
                      "a 1 in its place.",
                      observations.name(), observations.item_size(), settings.policy, spaces.observations));
    ResultLayout layout{observations.batch_shape(), {{"result", Element::float64, {spaces.outputs}}}};
    if (spaces.is_discrete())
      layout.parts = {{"result", Element::int64}, {"probabilities", Element::float64, {spaces.outputs}}};
    layout.ids = observations.ids();
    layout.attributes = recorded_settings(settings);
    write_actions(
        policy, observations,
        *ResultWriter::open(settings.output, {settings.policy, observations.path()}, std::move(layout)));
    count = observations.items();
  });
  return runtime.ranks().sum(count);
}

}  // namespace infogeo::policies
