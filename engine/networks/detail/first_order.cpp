// SGD with momentum, RMSprop and Adam.

#include "engine/networks/detail/learner.hpp"

namespace infogeo::networks {
namespace {

class FirstOrder final : public UpdateRule {
 public:
  explicit FirstOrder(const RuleContext& context)
      : settings_(context.settings),
        learner_(context.learner),
        mean_(learner_.runtime().device(), learner_.size()),
        square_(learner_.runtime().device(), settings_.optimizer == Optimizer::sgd ? 0 : learner_.size()) {
    context.state.keep("velocity", mean_);
    context.state.keep("mean_square", square_);
  }

  void update(const float* gradient, double share) override {
    const cells::Into<float> weights{learner_.parameters().row()};
    const auto momentum = static_cast<float>(settings_.momentum.value_or(0));
    const double rate = share * *settings_.rate;
    if (settings_.optimizer == Optimizer::sgd) {
      return learner_.kernels().for_each_cell(
          cells::MomentumStep<float>{weights, gradient, mean_.data(), momentum, static_cast<float>(rate)});
    }
    const float memory = settings_.optimizer == Optimizer::adam ? 0.999F : 0.99F;
    learner_.kernels().for_each_cell(
        cells::AdaptiveStep<float>{weights, gradient, mean_.data(), square_.data(), momentum, memory,
                                   cells::corrected_rate(rate, momentum, memory, learner_.step())});
  }

 private:
  const LearningSettings& settings_;
  Learner& learner_;
  DeviceVector mean_;
  DeviceVector square_;
};

}  // namespace

std::unique_ptr<UpdateRule> make_first_order_rule(const RuleContext& context) {
  return std::make_unique<FirstOrder>(context);
}

}  // namespace infogeo::networks
