#pragma once

#include "engine/geometry/mean.hpp"

namespace infogeo::geometry {

struct KMeansSettings {
  Index clusters = 8;
  Index restarts = 4;
  Index rounds = 300;
  MeanSettings mean;
  ArraySettings arrays;
  CacheSettings cache;
};

template <class Real>
struct Clustering {
  Means<Real> centres;
  std::vector<std::int32_t> labels;  // of this rank's share of the points; -1 for a bad one
  std::vector<Real> distances;       // from those points to their centres
  std::vector<BadItem> bad;
  std::vector<Index> sizes;
  double inertia = 0;  // the sum of the squared distances to the centres
  Index rounds = 0;
  bool converged = false;
};

/// k-means (Lloyd, 1982) with Karcher means, from the seeds of k-means++ (Arthur and Vassilvitskii, 2007).
/// Throws if the clusters do not settle, unless a chosen limit on the rounds stopped them. Collective.
template <class Real>
Clustering<Real> find_clusters(const Items& items, Manifold<Real>& manifold, const KMeansSettings& settings,
                               Runtime& runtime);

}  // namespace infogeo::geometry
