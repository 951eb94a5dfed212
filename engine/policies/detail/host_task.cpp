// A user's environment, a caller's or a plug-in's, whose every answer is checked.

#include <algorithm>

#include "engine/io/errors.hpp"
#include "engine/policies/infogeo_environment.h"
#include "engine/policies/task.hpp"
#include "engine/runtime/plugin_library.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::policies {
namespace {

Spaces spaces_of(const Environment& environment, const std::string& name) {
  const auto require_within = [&](Index count, Index least, Index most, const char* what) {
    if (count < least || count > most)
      throw input_error("{} has {} {}, but it needs from {} to {}", name, count, what, least, most);
  };
  const Spaces spaces{environment.observations,
                      environment.lower.empty() ? environment.actions : std::ssize(environment.lower),
                      environment.lower, environment.upper};
  require_within(spaces.observations, 1, widest_space, "numbers in an observation");
  require_within(spaces.outputs, spaces.is_discrete() ? 2 : 1, widest_space, "actions");
  require_within(environment.horizon, 0, INT32_MAX, "steps in an episode");
  if (spaces.lower.size() != spaces.upper.size() || (!spaces.is_discrete() && environment.actions != 0))
    throw input_error("{} needs either discrete actions, or as many upper bounds as lower", name);
  for (std::size_t j = 0; j < spaces.lower.size(); ++j) {
    if (!(spaces.lower[j] < spaces.upper[j]))
      throw input_error("action {} of {} has the bounds {} and {}\nThe lower must be less.", j, name,
                        spaces.lower[j], spaces.upper[j]);
  }
  if (!environment.reset || !environment.step) throw input_error("{} lacks reset or step", name);
  return spaces;
}

/// One episode of an environment, as a Rollout takes it.
class CheckedWorld {
 public:
  CheckedWorld(const Environment& environment, const Spaces& spaces, const std::string& name)
      : environment_(environment), spaces_(spaces), name_(name) {}

  void reset(const RandomBlock& bits) {
    seed_ = bits[0] >> 1U;  // some libraries take no larger
    see(environment_.reset(seed_));
  }
  double observation(int j) const { return observation_[j]; }
  worlds::Outcome step(worlds::Numbers action, std::uint32_t /*bits*/) {
    ++steps_;
    Environment::Step answer =
        environment_.step({action.data, static_cast<std::size_t>(spaces_.action_size())});
    if (!is_usable(answer.reward)) refuse(fmt::format("a reward of {}", answer.reward));
    see(std::move(answer.observation));
    return {answer.reward, answer.terminated, answer.truncated};
  }

 private:
  static bool is_usable(double x) { return std::abs(x) <= 1e100; }

  void see(std::vector<double> observation) {
    observation_ = std::move(observation);
    if (std::ssize(observation_) != spaces_.observations)
      refuse(fmt::format("an observation of {} numbers in place of {}", observation_.size(),
                         spaces_.observations));
    if (const auto bad = std::ranges::find_if_not(observation_, is_usable); bad != observation_.end())
      refuse(fmt::format("{} as observation {}", *bad, bad - observation_.begin()));
  }
  [[noreturn]] void refuse(const std::string& what) const {
    throw input_error("{} gave {}, {} steps after a reset with the seed {}", name_, what, steps_, seed_);
  }

  const Environment& environment_;
  const Spaces& spaces_;
  const std::string& name_;
  std::vector<double> observation_;
  std::uint32_t seed_ = 0;
  Index steps_ = 0;
};

class HostTask final : public Task {
 public:
  HostTask(std::vector<Environment> copies, std::string name)
      : copies_(std::move(copies)), name_(std::move(name)) {
    spaces = spaces_of(copies_[0], name_);
    horizon = static_cast<int>(std::min(copies_[0].horizon, longest_horizon));
  }

  bool on_device() const override { return false; }
  void play(const Rollout& rollout) override {
    const auto play_some = [&](Index first, Index last, int thread) {
      std::vector<double> room(rollout.room());
      for (Index item = first; item < last; ++item) {
        CheckedWorld world(copies_[thread], spaces, name_);
        rollout.play(item, world, {room.data()}, Soloist());
      }
    };
    if (copies_.size() == 1) return play_some(0, rollout.items(), 0);
    parallel_for(static_cast<int>(copies_.size()), rollout.items(), 1, play_some);
  }

 private:
  std::vector<Environment> copies_;
  std::string name_;
};

const infogeo_environment& load_environment(const Source& library) {
  const auto get = reinterpret_cast<decltype(&infogeo_get_environment)>(
      load_from_plugin(library, "infogeo_get_environment"));
  const infogeo_environment* plugin = get != nullptr ? get() : nullptr;
  if (plugin == nullptr)
    throw input_error(
        "{} offers no environment\nInclude infogeo_environment.h, and return one from "
        "infogeo_get_environment.",
        library);
  if (plugin->version != INFOGEO_ENVIRONMENT_VERSION)
    throw input_error("{} is an environment of version {}, and this program takes version {}", library,
                      plugin->version, INFOGEO_ENVIRONMENT_VERSION);
  if (plugin->open == nullptr || plugin->reset == nullptr || plugin->step == nullptr)
    throw input_error("the environment of {} lacks open, reset or step", library);
  return *plugin;
}

Environment open_copy(const infogeo_environment& plugin, const TaskSettings& settings) {
  infogeo_spaces spaces{};
  void* opened = nullptr;
  if (const char* refusal = plugin.open(settings.plugin_argument.c_str(), &spaces, &opened))
    throw input_error("the plug-in {} does not open: {}", settings.plugin, refusal);
  const std::shared_ptr<void> state(opened, [&plugin](void* mine) {
    if (plugin.close != nullptr) plugin.close(mine);
  });

  Environment environment{
      .observations = spaces.observations, .actions = spaces.actions, .horizon = spaces.horizon};
  if (spaces.actions >= 1 && spaces.actions <= widest_space &&
      (spaces.lower != nullptr || spaces.upper != nullptr)) {
    if (spaces.lower != nullptr) environment.lower.assign(spaces.lower, spaces.lower + spaces.actions);
    if (spaces.upper != nullptr) environment.upper.assign(spaces.upper, spaces.upper + spaces.actions);
    if (spaces.lower != nullptr) environment.actions = 0;
  }
  const auto check = [path = settings.plugin](const char* failure) {
    if (failure != nullptr) throw Error(fmt::format("the plug-in {} failed: {}", path, failure));
  };
  // Observations start as NaN, so that one that is left out shows.
  environment.reset = [&plugin, state, check, spaces](std::uint32_t seed) {
    std::vector<double> observation(spaces.observations, NAN);
    check(plugin.reset(state.get(), seed, observation.data()));
    return observation;
  };
  environment.step = [&plugin, state, check, spaces](std::span<const double> action) {
    std::vector<double> observation(spaces.observations, NAN);
    infogeo_outcome outcome{};
    check(plugin.step(state.get(), action.data(), observation.data(), &outcome));
    return Environment::Step{std::move(observation), outcome.reward, outcome.terminated != 0,
                             outcome.truncated != 0};
  };
  return environment;
}

}  // namespace

std::unique_ptr<Task> open_on_host(std::vector<Environment> copies, const std::string& name) {
  return std::make_unique<HostTask>(std::move(copies), name);
}

std::unique_ptr<Task> open_plugin(const TaskSettings& settings, int threads) {
  const infogeo_environment& plugin = load_environment(settings.plugin);
  std::vector<Environment> copies(plugin.is_parallel != 0 ? threads : 1);
  std::ranges::generate(copies, [&] { return open_copy(plugin, settings); });
  std::unique_ptr<Task> task = open_on_host(std::move(copies), "the plug-in " + settings.plugin.label());
  task->identity = "plug-in";  // without a digest, so that a run can go on once it is fixed
  return task;
}

}  // namespace infogeo::policies
