#pragma once

#include <vector>

#include "kernels/core/view.hpp"

namespace infogeo::mixtures {

/// Each row's cluster after greedy k-means++ (Arthur and Vassilvitskii, 2007) and Lloyd's steps;
/// for a small sample, the best of a few tries.
/// With fewer distinct rows than clusters, the last stay empty. The threads do not change the result.
std::vector<Index> kmeans_labels(View<const double, 2> rows, Index clusters, Index seed, int threads);

}  // namespace infogeo::mixtures
