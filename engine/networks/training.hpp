#pragma once

#include "engine/networks/settings.hpp"
#include "engine/runtime/run_loop.hpp"

namespace infogeo::networks {

struct TrainSettings {
  std::string features;
  std::string labels;
  std::string test_features;
  std::string test_labels;
  BatchAxis batch_axis = BatchAxis::first;
  std::string scaling = "auto";

  std::string hidden;
  std::string activation;
  std::string start_from;
  std::string likelihood;
  bool autoencoder = false;

  LearningSettings learning;
  TangentSettings tangents;
  std::optional<double> validation;
  std::string groups;
  std::optional<Index> patience;
  RunSettings run;

  void declare(SettingList& list);
};

struct TrainResult {
  RunResult run;  // its seconds include the whitening
  LearningSettings learning;
  Architecture architecture;
  bool classifies = true;
  /// Of the saved network, once the run is complete.
  std::optional<Scores> train;
  std::optional<Scores> validation;
  std::optional<Scores> test;
};

/// A long job. Collective.
TrainResult train(TrainSettings settings, Runtime& runtime);

}  // namespace infogeo::networks
