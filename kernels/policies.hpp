#pragma once

#include <variant>

#include "kernels/policies/actions.hpp"
#include "kernels/policies/rollout.hpp"
#include "kernels/policies/steps.hpp"

namespace infogeo {

using BuiltInWorld = std::variant<worlds::CartPole, worlds::Pendulum, worlds::Table>;

/// Each has `columns()`, and a call operator that computes one cell of one item on any device.
using PolicyOperation = std::variant<steps::Standardise, steps::Waves, steps::SubtractNext, steps::Traces,
                                     steps::Scores, steps::TimesMetric, steps::Divergence>;

/// The kernels of reinforcement learning, in f64. Calls are queued on the device's stream, and an item's
/// result depends on the item alone.
struct PolicyKernels {
  virtual ~PolicyKernels() = default;

  /// Plays whole episodes: a multiply-add for each weight in each step.
  virtual void play(const Rollout& rollout, const BuiltInWorld& world) = 0;
  virtual void for_each_cell(Index items, const PolicyOperation& operation) = 0;
};

}  // namespace infogeo
