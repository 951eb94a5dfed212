#pragma once

#include "engine/io/array/result_writer.hpp"
#include "engine/policies/detail/policy.hpp"
#include "engine/policies/evaluation.hpp"

namespace infogeo::policies {

struct Trial {
  Index episodes;
  bool is_greedy = false;
  bool keeps_trajectories = false;
  /// On the root, it may take a result that is laid out by `episode_layout`.
  ResultWriter* writer = nullptr;
};

ResultLayout episode_layout(const Task& task, const Trial& trial);
/// Plays episodes that no training sees. Collective.
Returns score_policy(Task& task, const Policy& policy, const Trial& trial, Runtime& runtime);

}  // namespace infogeo::policies
