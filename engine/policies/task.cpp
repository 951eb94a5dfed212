#include "engine/policies/task.hpp"

#include <fmt/ranges.h>

#include "engine/io/array/array_reader.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/shared_input.hpp"

namespace infogeo::policies {
namespace {

class ClassicTask final : public Task {
 public:
  ClassicTask(const std::string& name, Device& device) : kernels_(device.policies()) {
    identity = name;
    if (name == "cartpole") {
      spaces = {4, 2};
      horizon = 500;
      solved_at = 475;
    } else {
      world_ = worlds::Pendulum();
      spaces = {3, 1, {-2}, {2}};
      horizon = 200;
    }
  }

  bool on_device() const override { return true; }
  void play(const Rollout& rollout) override { kernels_.play(rollout, world_); }

 private:
  PolicyKernels& kernels_;
  BuiltInWorld world_ = worlds::CartPole();
};

void check_choice(const TaskSettings& settings) {
  const int chosen = !settings.env.empty() + !settings.plugin.empty() + settings.callers.has_value();
  if (chosen != 1)
    throw input_error("{}\nGive one of {} and {}.",
                      chosen == 0 ? "there is no environment" : "several environments are given", key("env"),
                      key("env-plugin"));
  if (!settings.plugin_argument.empty() && settings.plugin.empty())
    throw input_error("{} is only for {}\nLeave it out.", key("env-argument"), key("env-plugin"));
  if (settings.start_state && !settings.is_table())
    throw input_error("{} is only for a table of transitions\nLeave it out.", key("start-state"));
}

void require_table_file(const Source& env) {
  if (!array_exists(env))
    throw input_error(
        "{} '{}' is neither built in nor a file\nGive cartpole, pendulum, or a table of transitions.",
        key("env"), env);
}

}  // namespace

bool is_built_in(const std::string& name) { return name == "cartpole" || name == "pendulum"; }

bool TaskSettings::is_table() const { return !env.empty() && (env.is_memory() || !is_built_in(env.label())); }

std::vector<Source> TaskSettings::sources() const {
  if (is_table()) return {array_file(env)};
  if (plugin.empty()) return {};
  return {plugin};
}

std::string Spaces::describe() const {
  if (is_discrete()) return fmt::format("{} observations and {} discrete actions", observations, outputs);
  return fmt::format("{} observations and actions from ({}) to ({})", observations, fmt::join(lower, ", "),
                     fmt::join(upper, ", "));
}

std::unique_ptr<Task> open_task(const TaskSettings& settings, Runtime& runtime) {
  check_choice(settings);
  const Ranks& ranks = runtime.ranks();
  if (settings.is_table()) ranks.on_each([&] { require_table_file(settings.env); });
  for (const Source& source : settings.sources()) require_same_on_all_ranks(ranks, source);
  Device& device = runtime.device();
  std::unique_ptr<Task> task;
  ranks.try_on_each([&] {
    if (settings.callers) {
      task = open_on_host({*settings.callers}, "the environment");
      task->identity = "the caller's";
    } else if (!settings.plugin.empty()) {
      task = open_plugin(settings, runtime.threads());
    } else if (settings.is_table()) {
      task = open_table(settings, device);
    } else {
      task = std::make_unique<ClassicTask>(settings.env.label(), device);
    }
  });
  if (settings.horizon && *settings.horizon != task->horizon) task->solved_at.reset();
  task->horizon = static_cast<int>(settings.horizon.value_or(task->horizon > 0 ? task->horizon : 1000));

  const std::vector<std::string> seen =
      ranks.from_each(fmt::format("{}, for {} steps", task->spaces.describe(), task->horizon));
  for (std::size_t rank = 1; rank < seen.size(); ++rank) {
    if (seen[rank] != seen[0])
      throw input_error("the environment has {} on rank 0, but {} on rank {}", seen[0], seen[rank], rank);
  }
  return task;
}

}  // namespace infogeo::policies
