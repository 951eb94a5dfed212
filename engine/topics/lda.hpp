#pragma once

#include <string>

#include "engine/topics/training.hpp"

namespace infogeo::topics {

struct LdaSettings : TrainSettings {
  bool learn_alpha = false;
  bool learn_eta = false;

  void declare(SettingList& list);
};

/// Latent Dirichlet allocation by stochastic variational inference, into the model file. Collective.
TrainResult train_lda(LdaSettings settings, Runtime& runtime);

}  // namespace infogeo::topics
