#include "engine/networks/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "kernels/core/error.hpp"

namespace infogeo::networks {
namespace {

/// What an optimiser lacks here, it does not take. The trust is for each independent output.
LearningSettings usual_for(const std::string& optimizer) {
  if (optimizer == "kfac")
    return {.batch = 512, .epochs = 2, .rate = 0.4, .damping = 0.004, .trust = 0.012, .refresh = 10};
  if (optimizer == "prong")
    return {.batch = 128, .epochs = 10, .rate = 0.02, .momentum = 0.9, .damping = 0.004, .refresh = 100};
  if (optimizer == "sgd") return {.batch = 128, .epochs = 10, .rate = 0.02, .momentum = 0.9};
  if (optimizer == "rmsprop") return {.batch = 128, .epochs = 10, .rate = 0.001};
  if (optimizer == "adam") return {.batch = 128, .epochs = 10, .rate = 0.001, .momentum = 0.9};
  return {.batch = 2048, .epochs = 4, .rate = 1, .damping = 0.004, .trust = 0.05, .iterations = 8};
}

}  // namespace

void LearningSettings::declare(SettingList& list) {
  const std::string usual = "the optimiser's";
  list.choice("optimizer", optimizer,
              {"kfac", "prong", "hessian-free", "krylov", "natural-cg", "sgd", "rmsprop", "adam"},
              "How the weights are updated");
  list.integer("batch", batch, {1, INT32_MAX}, "Examples in an update, over all ranks")
      .by_default("512 for kfac, or less for few examples");
  list.integer("epochs", epochs, {1, 1'000'000}, "Passes over the examples")
      .by_default("2 for kfac, or more for few examples")
      .budget();
  list.real("rate", rate, {1e-12, 1e6}, "The learning rate, before its schedule").by_default(usual);
  list.choice("schedule", schedule, {"cosine", "constant"}, "How the rate falls over the epochs");
  list.real("weight-decay", weight_decay, {0, 100},
            "Left alone, the weights would shrink by e to this power over the epochs")
      .by_default("for kfac up to 6, by trial on the examples; else 0");
  list.real("momentum", momentum, {0, 0.9999}, "prong, sgd, adam: the share of the last update that is kept")
      .by_default("0.9");
  list.real("damping", damping, {1e-12, 1e6},
            "Natural methods: added to a factor's diagonal, as a share of its trace")
      .by_default(usual);
  list.real("trust", trust, {1e-12, 1e12},
            "kfac and the Krylov methods: an update's largest KL divergence, in nats")
      .by_default(usual);
  list.integer("refresh", refresh, {1}, "kfac, prong: updates between two decompositions").by_default(usual);
  list.integer("iterations", iterations, {1, 1000},
               "hessian-free, krylov, natural-cg: Fisher-vector products in a solve")
      .by_default(usual);
  list.flag("batch-norm", batch_norm, "sgd, rmsprop, adam: normalise each hidden layer over the batch");
  list.choice(
          "learn-metric", learn_metric, {"tangents", "random", "diagonal"},
          "sgd, experimental: step in a metric learnt from the codes' tangents, or in one of its controls")
      .by_default("no");
  list.integer("buckets", buckets, {1, 1024}, "The order of that metric").by_default("32");
  list.choice("accelerate", accelerate, {"dynamics", "line"},
              "sgd, experimental: try a jump along the weights' path every 100 updates")
      .by_default("no");
}

void LearningSettings::complete(const Architecture& architecture, Index examples) {
  SettingList list;
  declare(list);
  list.adopt(list.recorded());  // a program's values get the checks of the flags

  LearningSettings usual = usual_for(optimizer);
  if (learn_metric == "diagonal") usual.damping = 0.01;
  if (usual.trust) *usual.trust *= static_cast<double>(architecture.target_width());
  // Few examples get smaller batches and more passes, so that there are still enough updates.
  if (!batch) batch = std::clamp<Index>(examples / 8, *usual.batch / 8, *usual.batch);
  // A tiny batch's factors have few directions, and rounding would grow in the others.
  if (optimizer == "kfac")
    usual.damping = std::max(*usual.damping, 0.25 / static_cast<double>(std::min(*batch, examples)));
  const auto refuse = [&](const char* flag) {
    throw InputError(
        fmt::format("{} does not go with {}\nLeave it out.", key(flag), key("optimizer", optimizer)));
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
    weight_decay =
        optimizer == "kfac" ? std::max(against_noise, least_weight_decay(architecture.likelihood)) : 0;
  }
  if (batch_norm && is_natural()) refuse("batch-norm");
  if ((optimizer != "sgd" || batch_norm) && !(learn_metric.empty() && accelerate.empty()))
    throw InputError(fmt::format("{} and {} need {}, without {}", key("learn-metric"), key("accelerate"),
                                 key("optimizer", "sgd"), key("batch-norm")));
  if (learn_metric == "tangents" && architecture.layers() < 2)
    throw InputError(fmt::format("{} needs a hidden layer\nGive {} a width.", key("learn-metric", "tangents"),
                                 key("hidden")));
  if (learn_metric == "tangents" || learn_metric == "random") {
    buckets = std::min(buckets.value_or(32), architecture.parameters());
  } else if (buckets) {
    throw InputError(fmt::format("{} needs {} or {}", key("buckets"), key("learn-metric", "tangents"),
                                 key("learn-metric", "random")));
  }

  const Index enough_updates = 50'000 * *usual.epochs / *usual.batch;
  if (!epochs)
    epochs = std::clamp<Index>(ceil_div(enough_updates, ceil_div(examples, *batch)), *usual.epochs, 200);
  if (batch_norm && examples / ceil_div(examples, *batch) < 2)
    throw InputError(fmt::format("{} needs two examples or more in every batch\nRaise {}.", key("batch-norm"),
                                 key("batch")));
}

void TangentSettings::declare(SettingList& list) {
  list.text("tangents", tangents, "ARRAY",
            "Directions at each example along which the outputs should not change, as from net atlas")
      .by_default("none")
      .operational();
  list.real("tangent-weight", weight, {0, 1e9}, "Of the penalty on those changes")
      .by_default("the features over the tangents; 0.1 with --pairs");
  list.real("tangent-step", step, {1e-3, 10},
            "Of the central differences: a standardised feature's root mean square move")
      .by_default("0.2; 0.01 with --pairs");
  list.choice(
          "pairs", pairs, {"labelled", "shuffled"},
          "Experimental: make the changes alike within a class and unlike across; shuffled is the control")
      .by_default("no");
}

void TangentSettings::check(const LearningSettings& learning, Likelihood likelihood) const {
  if (tangents.empty()) {
    if (weight || step || !pairs.empty())
      throw InputError(fmt::format("{}, {} and {} need {}", key("tangent-weight"), key("tangent-step"),
                                   key("pairs"), key("tangents")));
    return;
  }
  if (learning.batch_norm || !learning.accelerate.empty() || usual_for(learning.optimizer).iterations)
    throw InputError(fmt::format(
        "{} does not go with {}, {} or the Krylov optimisers\nUse kfac, prong, sgd, rmsprop or adam alone.",
        key("tangents"), key("batch-norm"), key("accelerate")));
  if (!pairs.empty() && likelihood != Likelihood::softmax)
    throw InputError(fmt::format("{} needs classes\nUse {}.", key("pairs"), key("likelihood", "softmax")));
}

void TangentSettings::complete(Index features, Index count) {
  if (!weight) weight = pairs.empty() ? static_cast<double>(features) / static_cast<double>(count) : 0.1;
  if (!step) step = pairs.empty() ? 0.2 : 0.01;
}

}  // namespace infogeo::networks
