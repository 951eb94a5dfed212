#pragma once

#include "engine/runtime/runtime.hpp"

namespace infogeo::networks {

struct AtlasSettings {
  std::string network;
  std::string features;
  BatchAxis batch_axis = BatchAxis::first;
  std::optional<Index> count;
  std::optional<Index> layer;
  Index iterations = 3;
  Sink output;

  void declare(SettingList& list);
};

struct AtlasResult {
  Index examples = 0;
  Index tangents = 0;  // for each
};

/// Writes the directions at each example to which the network's codes are most sensitive. Collective.
AtlasResult write_atlas(AtlasSettings settings, Runtime& runtime);

}  // namespace infogeo::networks
