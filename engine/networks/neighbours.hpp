#pragma once

#include "engine/runtime/runtime.hpp"

namespace infogeo::networks {

struct NeighbourSettings {
  std::string train;
  std::string labels;
  std::string test;
  std::string test_labels;
  std::string tangents;
  std::string test_tangents;
  BatchAxis batch_axis = BatchAxis::first;
  Index voters = 1;
  Index candidates = 100;
  Sink output;

  void declare(SettingList& list);
};

struct NeighbourResult {
  Index tested = 0;
  std::optional<Index> correct;
};

/// Classifies by the distance between examples' tangent planes (Simard, LeCun and Denker, 1993). Collective.
NeighbourResult classify_by_neighbours(const NeighbourSettings& settings, Runtime& runtime);

}  // namespace infogeo::networks
