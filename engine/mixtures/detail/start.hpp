#pragma once

#include <vector>

#include "engine/mixtures/posterior.hpp"
#include "engine/mixtures/rows.hpp"

namespace infogeo::mixtures {

/// Each row's cluster after greedy k-means++ (Arthur and Vassilvitskii, 2007) and Lloyd's steps;
/// for a small sample, the best of a few tries.
/// With fewer distinct rows than clusters, the last stay empty. The threads do not change the result.
std::vector<Index> kmeans_labels(View<const double, 2> rows, Index clusters, Index seed, int threads);

/// What clustering the survey's sample finds, in standard units.
struct Start {
  std::vector<Index> labels;  // of the sample's rows
  /// The covariance within a cluster, in the places of the Moments' products.
  std::vector<double> within;
  /// How many of the labels seem to be whole clusters, rather than pieces.
  Index clusters = 0;
};

/// Clusters the survey's sample. The threads do not change the result.
Start find_start(const Survey& survey, const Moments& layout, Index components, Index seed, int threads);

}  // namespace infogeo::mixtures
