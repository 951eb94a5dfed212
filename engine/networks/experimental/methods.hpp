#pragma once

// Research methods, which are off by default.

#include <memory>
#include <vector>

#include "engine/networks/detail/learner.hpp"
#include "engine/networks/detail/probes.hpp"

namespace infogeo::networks {

/// SGD in a learnt metric: Bayesian metric learning, or one of its controls.
std::unique_ptr<UpdateRule> make_learned_metric_rule(const RuleContext& context);

/// Makes the outputs' slopes along the tangents alike within a class, and unlike across classes.
std::unique_ptr<Penalty> make_pair_penalty(const PenaltyContext& context);

/// Accelerated learning: predicts from the weights' path where 50 more updates would lead, and goes there if
/// that lowers the loss of a batch that the path has not seen.
class Acceleration {
 public:
  /// A `line` is the control, which goes on as the last stretch did.
  Acceleration(Extrapolation kind, Learner& learner, State& state);

  /// Call it once the learner has its batch. Collective.
  void before_step();

 private:
  void try_jump();

  Extrapolation kind_;
  Learner& learner_;
  DeviceVector history_;
  Block<float> differences_;
  DeviceVector mark_;  // the weights where the present stretch began
  float jumps_ = 0;
};

/// Fits a stable linear system of at most this rank to successive differences, given their Gram matrix, and
/// returns the combination of them that it predicts for the sum of the next `ahead`.
std::vector<double> predicted_jump(const std::vector<double>& gram, Index order, Index rank, Index ahead);

}  // namespace infogeo::networks
