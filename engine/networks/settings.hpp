#pragma once

#include "engine/networks/model.hpp"
#include "engine/runtime/settings.hpp"

namespace infogeo::networks {

/// How a network learns. What is not set follows from the optimiser and the data.
struct LearningSettings {
  std::string optimizer = "kfac";
  std::optional<Index> batch;
  std::optional<Index> epochs;
  std::optional<double> rate;
  std::string schedule = "cosine";
  std::optional<double> weight_decay;
  std::optional<double> momentum;
  std::optional<double> damping;
  std::optional<double> trust;
  std::optional<Index> refresh;
  std::optional<Index> iterations;
  bool batch_norm = false;
  std::string learn_metric;
  std::optional<Index> buckets;
  std::string accelerate;

  void declare(SettingList& list);
  /// Sets all that the optimiser uses, and throws an InputError if anything else is set.
  void complete(const Architecture& architecture, Index examples);

  bool is_natural() const { return optimizer != "sgd" && optimizer != "rmsprop" && optimizer != "adam"; }
};

/// The least that kfac's default weight decay can be.
constexpr double least_weight_decay(Likelihood likelihood) {
  return likelihood == Likelihood::softmax ? 0.8 : 0;
}

/// The penalties on how the outputs change along tangents.
struct TangentSettings {
  std::string tangents;
  std::optional<double> weight;
  std::optional<double> step;
  std::string pairs;

  void declare(SettingList& list);
  /// Throws an InputError if anything is set that cannot be used.
  void check(const LearningSettings& learning, Likelihood likelihood) const;
  void complete(Index features, Index count);
};

}  // namespace infogeo::networks
