#pragma once

#include "engine/networks/detail/learner.hpp"

namespace infogeo::networks {

/// Accelerated learning: predicts from the weights' path where 50 more updates would lead, and goes there if
/// that lowers the loss of a batch that the path has not seen.
class Acceleration {
 public:
  /// `straight` is the control, which goes on as the last stretch did.
  Acceleration(bool straight, Learner& learner, State& state);

  /// Once the learner has its batch. Collective.
  void before_step();

 private:
  void try_jump();

  bool straight_;
  Learner& learner_;
  Vector history_;
  Block<float> differences_;
  Vector mark_;  // the weights where the present stretch began
  float jumps_ = 0;
};

}  // namespace infogeo::networks
