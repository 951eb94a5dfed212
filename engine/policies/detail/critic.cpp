#include "engine/policies/detail/critic.hpp"

#include <fmt/format.h>

#include "kernels/core/error.hpp"

namespace infogeo::policies {
namespace {

constexpr Index largest_critic = 8192;

/// Each row has a wave's frequencies and then its phase (Rahimi and Recht, 2007).
std::vector<double> random_waves(Index count, Index observations, Index seed) {
  const double reach =
      std::sqrt(3 / static_cast<double>(observations));  // a radian for a typical observation
  std::vector<double> waves;
  for (Index wave = 0; wave < count; ++wave) {
    Random random(seed, RandomUse::critic_waves, wave);
    for (Index j = 0; j < observations; ++j) waves.push_back(worlds::centred(random.bits(), reach));
    waves.push_back(worlds::centred(random.bits(), std::numbers::pi));
  }
  return waves;
}

}  // namespace

Critic::Critic(const LearningSettings& settings, const Policy& policy, Runtime& runtime)
    : decay_(settings.discount.value_or(1) * *settings.trace_decay),
      damping_(*settings.damping),
      inputs_(policy.spaces.observations + 1),
      of_value_(inputs_ + *settings.waves),
      order_(of_value_ + (settings.method == "nac" ? policy.size() : 0)),
      waves_(runtime.device(), random_waves(*settings.waves, inputs_ - 1, runtime.seed())),
      features_(runtime.device(), order_),
      differences_(runtime.device(), order_),
      traces_(runtime.device(), order_),
      advantages_(runtime.device(), 1),
      device_weights_(runtime.device()) {
  if (order_ > largest_critic)
    throw InputError(
        fmt::format("the critic would have {} features, and the limit is {}\nUse {}, or a smaller policy.",
                    order_, largest_critic, key("method", "npg")));
  solver_ = make_critic_solver(settings, order_);
}

void Critic::write_value_features(Block<double> out, const Batch& batch, bool next) const {
  const Block<double> inputs = out.some_columns(0, inputs_);
  const Block<double> waves = out.some_columns(inputs_, of_value_ - inputs_);
  batch.observe(inputs, next);
  if (waves.size() == 0) return;
  batch.kernels().multiply(
      inputs, Block<const double>{waves_.view().data, waves.columns, inputs_}.transposed(), waves);
  batch.kernels().policies().for_each_cell(out.rows, steps::Waves{{waves}});
}

void Critic::fit(Batch& batch) {
  NetworkKernels<double>& kernels = batch.kernels();
  const Block<double> features = features_.resize(batch.rows());
  const Block<double> differences = differences_.resize(batch.rows());
  const Block<double> traces = traces_.resize(batch.rows());
  write_value_features(features, batch, false);
  write_value_features(differences, batch, true);
  if (order_ > of_value_) batch.write_scores(features.some_columns(of_value_, order_ - of_value_));
  kernels.policies().for_each_cell(
      batch.rows(), steps::SubtractNext{{differences}, features, batch.discounts(), of_value_});

  kernels.for_each_cell(cells::Fill<double>{{traces}});
  kernels.for_each_cell(cells::AddSquare<double>{{traces}, features});
  Vector mean_squares = batch.mean_products(features.some_columns(inputs_ - 1, 1), traces);

  kernels.for_each_cell(cells::Scale<double>{{traces}, 1, features});
  batch.trace(traces, decay_, false);
  // The scores' mean products are the Fisher matrix, so their ridge is its damping.
  Vector ridge = 0.1 * damping_ * (mean_squares + 1e-3);
  ridge[std::slice(of_value_, order_ - of_value_, 1)] = damping_;
  weights_ = solver_->solve({batch, differences_, traces_, std::move(mean_squares), std::move(ridge)});
}

const double* Critic::advantages(Batch& batch) {
  const Block<double> errors = advantages_.resize(batch.rows());
  const double* weights = refill(device_weights_, weights_, batch.runtime().device()).data;
  batch.kernels().for_each_cell(cells::Scale<double>{{errors}, 1, batch.rewards()});
  batch.kernels().multiply(differences_.block(), {weights, order_, 1}, errors, -1, 1);
  batch.trace(errors, decay_, true);
  return errors.data;
}

}  // namespace infogeo::policies
