#pragma once

#include "engine/networks/model.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::networks {

/// A trained network, and examples for it.
struct ReadingSettings {
  std::string network;
  std::string features;
  BatchAxis batch_axis = BatchAxis::first;
  std::string precision = "input";

  void declare(SettingList& list);
};

struct PredictSettings {
  ReadingSettings reading;
  std::optional<Index> layer;
  Sink output;

  void declare(SettingList& list);
};

/// Writes a classifier's labels and probabilities, or else the outputs' means. Returns the number of
/// examples. Collective.
Index predict(const PredictSettings& settings, Runtime& runtime);

}  // namespace infogeo::networks
