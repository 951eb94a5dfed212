#include "engine/networks/settings.hpp"

#include <algorithm>

#include "engine/io/errors.hpp"

namespace infogeo::networks {
namespace {

/// An optimiser's defaults. It refuses a setting that has none here. The trust is for each independent
/// output.
LearningSettings usual_for(Optimizer optimizer) {
  if (optimizer == Optimizer::kfac)
    return {.batch = 512, .epochs = 2, .rate = 0.4, .damping = 0.004, .trust = 0.012, .refresh = 10};
  if (optimizer == Optimizer::prong)
    return {.batch = 128, .epochs = 10, .rate = 0.02, .momentum = 0.9, .damping = 0.004, .refresh = 100};
  if (optimizer == Optimizer::sgd) return {.batch = 128, .epochs = 10, .rate = 0.02, .momentum = 0.9};
  if (optimizer == Optimizer::rmsprop) return {.batch = 128, .epochs = 10, .rate = 0.001};
  if (optimizer == Optimizer::adam) return {.batch = 128, .epochs = 10, .rate = 0.001, .momentum = 0.9};
  return {.batch = 2048, .epochs = 4, .rate = 1, .damping = 0.004, .trust = 0.05, .iterations = 8};
}

}  // namespace

void LearningSettings::complete(const Architecture& architecture, Index examples) {
  LearningSettings usual = usual_for(optimizer);
  if (learn_metric == LearnedMetric::diagonal) usual.damping = 0.01;
  if (usual.trust) *usual.trust *= static_cast<double>(architecture.target_width());
  // Few examples get smaller batches and more passes, so that there are still enough updates.
  if (!batch) batch = std::clamp<Index>(examples / 8, *usual.batch / 8, *usual.batch);
  // A tiny batch's factors have few directions, and rounding would grow in the others.
  if (optimizer == Optimizer::kfac)
    usual.damping = std::max(*usual.damping, 0.25 / static_cast<double>(std::min(*batch, examples)));
  const auto refuse = [&](const char* flag) {
    throw input_error("{} does not go with {}\nLeave it out.", key(flag),
                      key("optimizer", name_of(optimizer)));
  };
  const auto take = [&](auto& value, const auto& by_default, const char* flag) {
    if (value && !by_default) refuse(flag);
    if (!value) value = by_default;
  };
  take(rate, usual.rate, "rate");
  take(momentum, usual.momentum, "momentum");
  take(damping, usual.damping, "damping");
  take(trust, usual.trust, "trust");
  take(refresh, usual.refresh, "refresh");
  take(iterations, usual.iterations, "iterations");
  if (!weight_decay) {
    // K-FAC would learn a few examples by heart, noise and all.
    const double against_noise =
        architecture.layers() > 1 ? std::min(2000 / static_cast<double>(examples), 6.0) : 0;
    weight_decay = optimizer == Optimizer::kfac
                       ? std::max(against_noise, least_weight_decay(architecture.likelihood))
                       : 0;
  }
  if (batch_norm && is_natural()) refuse("batch-norm");
  if ((optimizer != Optimizer::sgd || batch_norm) && (learn_metric || accelerate))
    throw input_error("{} and {} need {}, without {}", key("learn-metric"), key("accelerate"),
                      key("optimizer", "sgd"), key("batch-norm"));
  if (learn_metric == LearnedMetric::tangents && architecture.layers() < 2)
    throw input_error("{} needs a hidden layer\nGive {} a width.", key("learn-metric", "tangents"),
                      key("hidden"));
  if (learn_metric == LearnedMetric::tangents || learn_metric == LearnedMetric::random) {
    buckets = std::min(buckets.value_or(32), architecture.parameters());
  } else if (buckets) {
    throw input_error("{} needs {} or {}", key("buckets"), key("learn-metric", "tangents"),
                      key("learn-metric", "random"));
  }

  const Index enough_updates = 50'000 * *usual.epochs / *usual.batch;
  if (!epochs)
    epochs = std::clamp<Index>(ceil_div(enough_updates, ceil_div(examples, *batch)), *usual.epochs, 200);
  if (batch_norm && examples / ceil_div(examples, *batch) < 2)
    throw input_error("{} needs two examples or more in every batch\nRaise {}.", key("batch-norm"),
                      key("batch"));
}

void TangentSettings::check(bool has_tangents, const LearningSettings& learning,
                            Likelihood likelihood) const {
  if (!has_tangents) {
    if (weight || step || pairs)
      throw input_error("{}, {} and {} need {}", key("tangent-weight"), key("tangent-step"), key("pairs"),
                        key("tangents"));
    return;
  }
  if (learning.batch_norm || learning.accelerate || usual_for(learning.optimizer).iterations)
    throw input_error(
        "{} does not go with {}, {} or the Krylov optimisers\nUse kfac, prong, sgd, rmsprop or adam alone.",
        key("tangents"), key("batch-norm"), key("accelerate"));
  if (pairs && likelihood != Likelihood::softmax)
    throw input_error("{} needs classes\nUse {}.", key("pairs"), key("likelihood", "softmax"));
}

void TangentSettings::complete(Index features, Index count) {
  if (!weight) weight = pairs ? 0.1 : static_cast<double>(features) / static_cast<double>(count);
  if (!step) step = pairs ? 0.01 : 0.2;
}

}  // namespace infogeo::networks
