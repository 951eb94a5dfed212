#pragma once

#include "engine/policies/task_settings.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::policies {

/// Of episodes' sums of rewards, without discount.
struct Returns {
  Index episodes = 0;
  double mean = 0;
  double standard_error = 0;  // NaN for one episode
  double least = 0;
  double most = 0;
  double mean_length = 0;

  /// All but the length, of one return or more.
  static Returns of(std::span<const double> returns);
};

struct EvalSettings {
  std::string policy;
  TaskSettings task;
  Index episodes = 100;
  bool greedy = false;
  bool trajectories = false;
  Sink output;

  void declare(SettingList& list);
};

/// Collective.
Returns evaluate(EvalSettings settings, Runtime& runtime);

struct ActSettings {
  std::string policy;
  std::string observations;
  Sink output;

  void declare(SettingList& list);
};

/// Writes the likeliest action for each observation, on the first rank's CPU. Returns their number.
/// Collective.
Index act(const ActSettings& settings, Runtime& runtime);

}  // namespace infogeo::policies
