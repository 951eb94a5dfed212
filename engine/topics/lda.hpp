#pragma once

#include <string>

#include "engine/topics/training.hpp"

namespace infogeo::topics {

struct LdaSettings : TrainSettings {
  bool learn_alpha = false;
  bool learn_eta = false;
  /// Whether those were given, as true or false.
  bool learn_alpha_is_given = false;
  bool learn_eta_is_given = false;

  void declare(SettingList& list);
};

/// Latent Dirichlet allocation, into the model file. Collective.
TrainResult train_lda(LdaSettings settings, Runtime& runtime);

}  // namespace infogeo::topics
