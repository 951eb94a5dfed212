#pragma once

#include <array>
#include <optional>

#include "engine/networks/model.hpp"

namespace infogeo::networks {

enum class Optimizer { kfac, prong, hessian_free, krylov, natural_cg, sgd, rmsprop, adam };
constexpr auto names_of(Optimizer /*unused*/) {
  return std::array{"kfac", "prong", "hessian-free", "krylov", "natural-cg", "sgd", "rmsprop", "adam"};
}

enum class Schedule { cosine, constant };
constexpr auto names_of(Schedule /*unused*/) { return std::array{"cosine", "constant"}; }

// The experimental methods. In each list, the first is the method and the others are its controls.
enum class LearnedMetric { tangents, random, diagonal };
constexpr auto names_of(LearnedMetric /*unused*/) { return std::array{"tangents", "random", "diagonal"}; }
enum class Extrapolation { dynamics, line };
constexpr auto names_of(Extrapolation /*unused*/) { return std::array{"dynamics", "line"}; }
enum class Pairing { labelled, shuffled };
constexpr auto names_of(Pairing /*unused*/) { return std::array{"labelled", "shuffled"}; }

/// How a network learns. What is not set follows from the optimiser and the data.
struct LearningSettings {
  Optimizer optimizer = Optimizer::kfac;
  std::optional<Index> batch;
  std::optional<Index> epochs;
  std::optional<double> rate;
  Schedule schedule = Schedule::cosine;
  std::optional<double> weight_decay;
  std::optional<double> momentum;
  std::optional<double> damping;
  std::optional<double> trust;
  std::optional<Index> refresh;
  std::optional<Index> iterations;
  bool batch_norm = false;
  std::optional<LearnedMetric> learn_metric;
  std::optional<Index> buckets;
  std::optional<Extrapolation> accelerate;

  /// Sets all that the optimiser uses, and throws an InputError if anything else is set.
  void complete(const Architecture& architecture, Index examples);

  bool is_natural() const {
    return optimizer != Optimizer::sgd && optimizer != Optimizer::rmsprop && optimizer != Optimizer::adam;
  }
};

/// The least that kfac's default weight decay can be.
constexpr double least_weight_decay(Likelihood likelihood) {
  return likelihood == Likelihood::softmax ? 0.8 : 0;
}

/// The penalties on how the outputs change along tangents.
struct TangentSettings {
  std::optional<double> weight;
  std::optional<double> step;
  std::optional<Pairing> pairs;

  /// Throws an InputError if anything is set that cannot be used.
  void check(bool has_tangents, const LearningSettings& learning, Likelihood likelihood) const;
  /// Sets the defaults, for `count` tangents at each example.
  void complete(Index features, Index count);
};

}  // namespace infogeo::networks
