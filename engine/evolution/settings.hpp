#pragma once

#include <optional>
#include <string>

#include "engine/runtime/settings.hpp"

namespace infogeo::evolution {

/// How a search goes, and when it ends.
struct SearchSettings {
  std::string method = "path-xnes";
  std::optional<Index> population;
  std::optional<double> mean_rate;
  std::optional<double> scale_rate;
  std::optional<double> shape_rate;
  bool adaptation_sampling = false;
  Index restarts = 0;
  bool maximize = false;
  std::optional<double> target;
  double tolerance = 1e-12;
  std::optional<Index> max_evaluations;

  void declare(SettingList& list);
  /// Fills in the population and the budget. Throws if a setting does not go with the method or the
  /// dimension.
  void complete(Index dimension);
};

}  // namespace infogeo::evolution
