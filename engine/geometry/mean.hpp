#pragma once

#include "engine/geometry/settings.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::geometry {

struct AverageSettings {
  bool gives_coordinates = false;  // for `tangent`
  std::string input;
  std::string weights;
  std::string base;
  Sink output;
  ManifoldSettings manifold;
  MeanSettings mean;
  ArraySettings arrays;
  CacheSettings cache;

  void declare(SettingList& list);
};

struct AverageResult {
  ArrayResult array;
  std::optional<MeanReport> mean;  // unless a base was given
};

/// The weighted Karcher mean; or each point's coordinates in the tangent space there, or at a given base.
/// Collective.
AverageResult average(const AverageSettings& settings, Runtime& runtime);

}  // namespace infogeo::geometry
