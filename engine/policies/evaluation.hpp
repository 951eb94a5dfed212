#pragma once

#include <memory>

#include "engine/data/result_stream.hpp"
#include "engine/policies/detail/player.hpp"
#include "engine/policies/policy.hpp"

namespace infogeo::policies {

/// Statistics of episodes' sums of rewards, without discount.
struct Returns {
  Index episodes = 0;
  double mean = 0;
  double standard_error = 0;  // NaN for one episode
  double least = 0;
  double most = 0;
  double mean_length = 0;

  /// Gives all but the mean length. Needs at least one return.
  static Returns of(std::span<const double> returns);
};

struct Trial {
  Index episodes;
  bool is_greedy = false;
  bool keeps_trajectories = false;
  /// If given, it takes a result that is laid out by `episode_layout`.
  ResultStream* stream = nullptr;
};

ResultLayout episode_layout(const Task& task, const Trial& trial);
/// Plays episodes that no training sees. Collective.
Returns score_policy(Task& task, const Policy& policy, const Trial& trial, Runtime& runtime);

/// Writes the likeliest action for each observation as "result", with "probabilities" if actions are
/// discrete. It computes on the host. Collective.
void write_actions(const Policy& policy, const Items& observations, ResultStream& stream);

struct PolicyLossSettings {
  TaskSettings task;
  std::string hidden;
  std::optional<Index> episodes;

  /// Whether anything is set that needs an environment.
  bool has_details() const;
};

/// Minus a policy's mean return as a function of its weights, for a search to minimise. Every policy acts
/// greedily, in the same episodes.
class PolicyLoss {
 public:
  /// Collective.
  PolicyLoss(const PolicyLossSettings& settings, Runtime& runtime);
  PolicyLoss(const PolicyLoss&) = delete;
  PolicyLoss& operator=(const PolicyLoss&) = delete;

  Index weights() const { return policy_.weights(); }
  /// What must stay the same on resume.
  const std::string& identity() const { return task_->identity; }
  /// Gives a loss for each row of weights. The memory is the host's.
  void evaluate(View<const double, 2> policies, double* losses);

 private:
  std::unique_ptr<Task> task_;
  Policy policy_;
  Player player_;
  Index episodes_;
};

}  // namespace infogeo::policies
