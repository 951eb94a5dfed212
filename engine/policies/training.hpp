#pragma once

#include "engine/policies/evaluation.hpp"
#include "engine/runtime/run_loop.hpp"

namespace infogeo::policies {

/// How a policy learns. What is not set follows from the method and the environment.
struct LearningSettings {
  std::string method = "npg";
  std::string critic = "lstd";
  Index episodes = 6;
  std::string reward = "discounted";
  std::optional<double> discount;
  std::optional<double> trace_decay;
  std::optional<double> trust;
  std::optional<double> rate;
  std::optional<Index> iterations;
  std::optional<double> damping;
  std::optional<Index> waves;
  double memory = 0.5;
  std::optional<double> critic_rate;

  void declare(SettingList& list);
  /// Sets all that the method uses, and throws an InputError if anything else is set.
  void complete(bool is_table);
};

struct TrainSettings {
  TaskSettings task;
  std::string hidden;
  std::string initial;
  std::string scaling;
  LearningSettings learning;
  std::optional<double> target;
  bool no_target = false;
  std::optional<Index> max_environment_steps;
  Index eval_episodes = 100;
  RunSettings run;

  void declare(SettingList& list);
};

struct TrainResult {
  RunResult run;
  Index environment_steps = 0;  // of all training, without the evaluation
  Index episodes = 0;
  Index parameters = 0;
  std::optional<double> target;
  /// Of the saved policy, once the run is complete.
  std::optional<Returns> returns;
};

/// A long job. Collective.
TrainResult train(TrainSettings settings, Runtime& runtime);

}  // namespace infogeo::policies
