#pragma once

#include <memory>
#include <optional>

#include "engine/networks/detail/learner.hpp"
#include "engine/networks/detail/whitening.hpp"
#include "engine/networks/experimental/methods.hpp"

namespace infogeo::networks {

/// The steps of training, apart from files. Its calls are collective, unless they are const.
class Trainer {
 public:
  /// The settings are complete. For a natural method, the model's weights are taken as those for whitened
  /// features.
  Trainer(const Model& model, const LearningSettings& settings, Examples& examples, Curriculum& curriculum,
          Runtime& runtime);

  State& state() { return state_; }
  Learner& learner() { return learner_; }

  /// Call it before any state is restored. The settings are complete, and both arguments must outlive the
  /// steps.
  void penalise(const TangentSettings& settings, const Tangents& tangents);
  /// Whitens the examples in place. Call it once, before the first step and after any state is restored.
  void prepare(bool restored);
  /// Call it after `prepare` if the model's weights were trained on plain features.
  void whiten_weights() { whitening_.adapt(learner_.architecture().part(learner_.parameters().data(), 0)); }
  void step(Index step);
  void note_stall() {
    if (penalty_) penalty_->note_stall();
  }

  double share_of_rate(Index step) const;
  /// The scores of the batches since the last call, each from before its update, which were of `count`
  /// examples.
  Scores take_recent_scores(Index count);
  /// Turns a copy of the learner's weights into those of a Model.
  void unwhiten(float* weights) const { whitening_.undo(learner_.architecture().part(weights, 0)); }

 private:
  void decay_weights(Index step);

  const LearningSettings& settings_;
  Examples& examples_;
  Curriculum& curriculum_;
  State state_;
  Whitening whitening_;
  Learner learner_;
  std::unique_ptr<UpdateRule> rule_;
  std::unique_ptr<Penalty> penalty_;
  std::optional<Acceleration> acceleration_;
  DeviceVector gradient_;
  DeviceVector recent_sums_;
};

}  // namespace infogeo::networks
