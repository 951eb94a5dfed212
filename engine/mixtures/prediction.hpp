#pragma once

#include <string>

#include "engine/runtime/runtime.hpp"

namespace infogeo::mixtures {

struct PredictSettings {
  std::string model;
  std::string array;
  std::string precision = "auto";
  Sink output;

  void declare(SettingList& list);
};

struct PredictResult {
  Index rows = 0;
  double mean_log_density = 0;
};

/// Each row's component, responsibilities and log density under the posterior predictive. Collective.
PredictResult predict(const PredictSettings& settings, Runtime& runtime);

}  // namespace infogeo::mixtures
