#pragma once

#include "engine/topics/training.hpp"

namespace infogeo::topics {

/// `topics` is the most that the corpus may use, and `alpha` the documents' concentration.
struct HdpSettings : TrainSettings {
  Index doc_topics = 20;
  double omega = 1;
  bool no_merges = false;

  void declare(SettingList& list);
};

/// The hierarchical Dirichlet process, into the model file. Collective.
TrainResult train_hdp(HdpSettings settings, Runtime& runtime);

}  // namespace infogeo::topics
