#pragma once

#include <map>

#include "engine/policies/detail/batch.hpp"
#include "engine/policies/learning.hpp"

namespace infogeo::policies {

/// A batch as a critic's equations, a row a step: differences u = rewards.
struct Evidence {
  Batch& batch;
  const Rows& differences;  // the features, less the next step's discounted
  const Rows& traces;       // of the features
  Vector mean_squares;      // of the features, on all ranks
  Vector ridge;             // added to the diagonal, for each step
};

/// A way to solve those equations, which remembers earlier batches.
class CriticSolver {
 public:
  virtual ~CriticSolver() = default;

  /// Gives u, the same on every rank. Collective.
  virtual Vector solve(const Evidence& evidence) = 0;

  /// All that a resumed run must find again.
  std::map<std::string, Vector> state;
};

/// A value that is linear in features of the observation. For the natural actor-critic, also an advantage
/// that is linear in the policy's scores, whose weights are the natural gradient (Peters and Schaal, 2008).
class Critic {
 public:
  Critic(const LearningSettings& settings, const Policy& policy, Runtime& runtime);

  /// Collective.
  void fit(Batch& batch);
  Vector score_weights() const { return weights_.tail(order_ - of_value_); }
  /// On the device: each step's generalised advantage (Schulman, Moritz, Levine, Jordan and Abbeel, 2016).
  const double* advantages(Batch& batch);

  std::map<std::string, Vector>& state() { return solver_->state; }

 private:
  void write_value_features(Block<double> out, const Batch& batch, bool next) const;

  double decay_;
  double damping_;
  Index inputs_;
  Index of_value_;
  Index order_;
  Buffer<double> waves_;
  Rows features_;
  Rows differences_;
  Rows traces_;
  Rows advantages_;
  Buffer<double> device_weights_;
  Vector weights_;
  std::unique_ptr<CriticSolver> solver_;
};

}  // namespace infogeo::policies
