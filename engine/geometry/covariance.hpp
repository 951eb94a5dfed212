#pragma once

#include "engine/geometry/settings.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::geometry {

struct CovarianceSettings {
  std::string input;
  Sink output;
  std::string shrinkage = "0";
  std::string sample_axis = "auto";
  bool unbiased = false;
  ArraySettings arrays;

  void declare(SettingList& list);
};

/// The covariance of each item's channels, about their means. Collective.
ArrayResult estimate_covariances(const CovarianceSettings& settings, Runtime& runtime);

}  // namespace infogeo::geometry
