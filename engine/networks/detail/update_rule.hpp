#pragma once

#include "engine/networks/detail/learner.hpp"
#include "engine/networks/settings.hpp"

namespace infogeo::networks {

/// An optimiser.
class UpdateRule {
 public:
  virtual ~UpdateRule() = default;

  /// Moves the learner's parameters, at which `gradient` has just been found. `share` is the schedule's, from
  /// 0 to 1. Collective.
  virtual void update(const float* gradient, double share) = 0;
  /// The learner's weights have been multiplied by `factor`.
  virtual void follow_scaling(float /*factor*/) {}
};

struct RuleContext {
  const LearningSettings& settings;
  Learner& learner;
  State& state;
};

std::unique_ptr<UpdateRule> make_first_order_rule(const RuleContext& context);
std::unique_ptr<UpdateRule> make_krylov_rule(const RuleContext& context);
std::unique_ptr<UpdateRule> make_learned_metric_rule(const RuleContext& context);
/// These two take the features as whitened.
std::unique_ptr<UpdateRule> make_kfac_rule(const RuleContext& context);
std::unique_ptr<UpdateRule> make_prong_rule(const RuleContext& context);

}  // namespace infogeo::networks
