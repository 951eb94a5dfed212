#include <fmt/format.h>

#include <algorithm>

#include "engine/policies/detail/task.hpp"
#include "engine/policies/infogeo_environment.h"
#include "engine/runtime/plugin_library.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::policies {
namespace {

const infogeo_environment& load_environment(const std::string& path) {
  const auto get =
      reinterpret_cast<decltype(&infogeo_get_environment)>(load_from_plugin(path, "infogeo_get_environment"));
  const infogeo_environment* plugin = get != nullptr ? get() : nullptr;
  if (plugin == nullptr)
    throw InputError(
        fmt::format("{} offers no environment\nInclude infogeo_environment.h, and return one from "
                    "infogeo_get_environment.",
                    path));
  if (plugin->version != INFOGEO_ENVIRONMENT_VERSION)
    throw InputError(fmt::format("{} is an environment of version {}, and this program takes version {}",
                                 path, plugin->version, INFOGEO_ENVIRONMENT_VERSION));
  if (plugin->open == nullptr || plugin->reset == nullptr || plugin->step == nullptr)
    throw InputError(fmt::format("the environment of {} lacks open, reset or step", path));
  return *plugin;
}

Environment open_copy(const infogeo_environment& plugin, const TaskSettings& settings) {
  infogeo_spaces spaces{};
  void* opened = nullptr;
  if (const char* refusal = plugin.open(settings.plugin_argument.c_str(), &spaces, &opened))
    throw InputError(fmt::format("the plug-in {} does not open: {}", settings.plugin, refusal));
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

std::unique_ptr<Task> open_plugin(const TaskSettings& settings, int threads) {
  const infogeo_environment& plugin = load_environment(settings.plugin);
  std::vector<Environment> copies(plugin.is_parallel != 0 ? threads : 1);
  std::ranges::generate(copies, [&] { return open_copy(plugin, settings); });
  std::unique_ptr<Task> task = open_on_host(std::move(copies), "the plug-in " + settings.plugin);
  task->identity = "plug-in";  // without a digest, so that a run can go on once it is mended
  return task;
}

}  // namespace infogeo::policies
