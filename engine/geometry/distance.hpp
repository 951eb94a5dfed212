#pragma once

#include "engine/geometry/settings.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::geometry {

struct DistanceSettings {
  std::string first;
  std::string second;
  Pairing pairing;
  Sink output;
  ManifoldSettings manifold;
  ArraySettings arrays;
  CacheSettings cache;

  void declare(SettingList& list);
};

/// Row by row, all with all, or to the nearest few. Collective.
ArrayResult measure_distances(const DistanceSettings& settings, Runtime& runtime);

}  // namespace infogeo::geometry
