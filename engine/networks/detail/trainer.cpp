#include "engine/networks/detail/trainer.hpp"

namespace infogeo::networks {
namespace {

std::unique_ptr<UpdateRule> make_rule(const RuleContext& context) {
  const LearningSettings& settings = context.settings;
  if (settings.optimizer == Optimizer::kfac) return make_kfac_rule(context);
  if (settings.optimizer == Optimizer::prong) return make_prong_rule(context);
  if (settings.learn_metric) return make_learned_metric_rule(context);
  return settings.is_natural() ? make_krylov_rule(context) : make_first_order_rule(context);
}

}  // namespace

Trainer::Trainer(const Model& model, const LearningSettings& settings, Examples& examples,
                 Curriculum& curriculum, Runtime& runtime)
    : settings_(settings),
      examples_(examples),
      curriculum_(curriculum),
      state_(runtime.device()),
      whitening_(model.architecture.widths[0], settings.is_natural(), state_, runtime),
      learner_(model, settings.batch_norm, state_, runtime),
      rule_(make_rule({settings, learner_, state_})),
      gradient_(runtime.device(), learner_.size() + 2),
      recent_sums_(runtime.device(), 2) {
  state_.keep("recent_sums", recent_sums_);
  if (settings.accelerate) acceleration_.emplace(*settings.accelerate, learner_, state_);
}

void Trainer::penalise(const TangentSettings& settings, const Tangents& tangents) {
  const PenaltyContext context{settings, tangents, whitening_, learner_, state_};
  penalty_ = settings.pairs ? make_pair_penalty(context) : make_tangent_propagation(context);
  learner_.add_penalty(*penalty_);
}

void Trainer::prepare(bool restored) {
  if (!restored) whitening_.fit(examples_, curriculum_.training(), settings_.damping.value_or(0));
  whitening_.apply(examples_.inputs().without_last_column());
}

void Trainer::step(Index step) {
  // Each rank takes its part of the batch, one all-reduce sums the gradient, and all take the same step.
  learner_.runtime().phases().enter(Phase::input);
  learner_.begin(step, examples_.take(curriculum_.batch(step)));
  if (acceleration_) acceleration_->before_step();
  learner_.find_gradient(learner_.parameters().data(), gradient_.data());
  rule_->update(gradient_.data(), share_of_rate(step));
  if (*settings_.weight_decay > 0) decay_weights(step);
  learner_.kernels().for_each_cell(
      cells::Add<float>{{recent_sums_.row()}, 1, gradient_.row().some_columns(learner_.size(), 2)});
}

// Apart from the gradient, and spread over the run, as in Loshchilov and Hutter (2019).
void Trainer::decay_weights(Index step) {
  const auto steps = static_cast<double>(curriculum_.segment(step).size());
  const double all_shares = settings_.schedule == Schedule::cosine ? (steps + 1) / 2 : steps;
  const auto factor =
      static_cast<float>(std::exp(-*settings_.weight_decay * share_of_rate(step) / all_shares));
  const Block<float> weights =
      learner_.parameters().row().some_columns(0, learner_.architecture().parameters());
  learner_.kernels().for_each_cell(cells::Scale<float>{{weights}, factor, weights});
  rule_->follow_scaling(factor);
}

double Trainer::share_of_rate(Index step) const {
  return settings_.schedule == Schedule::cosine ? curriculum_.cosine(step) : 1;
}

Scores Trainer::take_recent_scores(Index count) {
  const std::vector<float> sums = recent_sums_.to_host();
  learner_.kernels().for_each_cell(cells::Fill<float>{{recent_sums_.row()}});
  return {sums[0] / static_cast<double>(count), sums[1] / static_cast<double>(count)};
}

}  // namespace infogeo::networks
