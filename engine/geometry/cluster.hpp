#pragma once

#include "engine/geometry/settings.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::geometry {

struct ClusterSettings {
  std::string input;
  Sink output;
  ManifoldSettings manifold;
  Index clusters = 8;
  Index restarts = 4;
  Index rounds = 300;
  MeanSettings mean;
  ArraySettings arrays;
  CacheSettings cache;

  void declare(SettingList& list);
};

struct ClusterResult {
  ArrayResult array;
  std::vector<Index> sizes;
  double inertia = 0;  // the sum of the squared distances to the centres
  Index rounds = 0;
  bool converged = false;
};

/// k-means (Lloyd, 1982) with Karcher means, from the seeds of k-means++ (Arthur and Vassilvitskii, 2007).
/// Collective.
ClusterResult find_clusters(const ClusterSettings& settings, Runtime& runtime);

}  // namespace infogeo::geometry
