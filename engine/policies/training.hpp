#pragma once

#include <exception>

#include "engine/policies/detail/critic.hpp"
#include "engine/policies/learning.hpp"
#include "engine/runtime/run_loop.hpp"

namespace infogeo::policies {

/// Takes the policy's weights, or all its parameters, from an array.
void start_from(const Source& initial, Policy& policy);
/// Standardises the policy's inputs by what it sees in some episodes, and returns their steps. Collective.
Index survey_observations(Task& task, Policy& policy, Runtime& runtime);

/// When training ends.
struct TrainingGoal {
  std::optional<double> target;  // a mean return
  Index max_environment_steps = 0;
};

/// Training with its trace, its target and its checkpoints.
class PolicyJob final : public Job {
 public:
  /// The settings are complete. `survey_steps` were spent before.
  PolicyJob(const LearningSettings& learning, TrainingGoal goal, Task& task, Policy& policy,
            Index survey_steps, Runtime& runtime);

  Index checkpoint_bytes();
  /// Restores all but the policy.
  void resume(const Hdf5File& file);

  Index steps_done() const override { return std::ssize(trace_) / trace_columns; }
  Index last_step() const override { return INT64_MAX; }
  std::string budget_name() const override { return "budget"; }
  std::string ending() const override;
  std::string item_name() const override { return "environment steps"; }
  Index items_in(Index steps) const override;
  void step(StopVotes& votes) override;
  std::function<void(const OutputFile&)> snapshot(const RunStatus& status) override;

  Index environment_steps() const { return environment_steps_; }
  /// An environment that fails stops the job with a checkpoint. This then throws what it threw.
  void rethrow_failure() const;

 private:
  static constexpr Index trace_columns = 5;

  bool meets_target() const;
  /// Returns the step's mean KL divergence.
  double improve(Index steps, double mean_reward);

  LearningSettings learning_;
  TrainingGoal goal_;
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
