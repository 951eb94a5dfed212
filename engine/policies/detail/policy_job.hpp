#pragma once

#include <exception>

#include "engine/policies/detail/critic.hpp"

namespace infogeo::policies {

/// Training with its trace, its target and its checkpoints.
class PolicyJob final : public Job {
 public:
  /// The settings are complete. `survey_steps` were spent before.
  PolicyJob(const TrainSettings& settings, Task& task, Policy& policy, Index survey_steps, Runtime& runtime);

  Index checkpoint_bytes();
  /// All but the policy.
  void resume(const Hdf5File& file);

  Index steps_done() const override { return std::ssize(trace_) / trace_columns; }
  Index last_step() const override { return INT64_MAX; }
  std::string budget_name() const override { return "budget"; }
  std::string ending() const override;
  std::string item_name() const override { return "environment steps"; }
  Index items_in(Index steps) const override;
  void step(Ballot& ballot) override;
  std::function<void(const OutputFile&)> snapshot(const RunStatus& status) override;

  Index environment_steps() const { return environment_steps_; }
  /// An environment that fails stops the job with a checkpoint. This then throws what it threw.
  void rethrow_failure() const;

 private:
  static constexpr Index trace_columns = 5;

  bool meets_target() const;
  /// Returns the step's mean KL divergence.
  double improve(Index steps, double mean_reward);

  const TrainSettings& settings_;
  const LearningSettings& learning_;
  Task& task_;
  Policy& policy_;
  Runtime& runtime_;
  Player player_;
  Batch batch_;
  Critic critic_;
  Index environment_steps_;
  std::vector<double> streak_;  // the returns since the policy last changed
  Vector direction_;
  std::vector<double> trace_;
  std::exception_ptr failure_;
};

}  // namespace infogeo::policies
