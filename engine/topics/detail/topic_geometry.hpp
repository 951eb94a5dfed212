#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "engine/topics/detail/used_topics.hpp"
#include "kernels/core/device.hpp"

namespace infogeo::topics {

/// The Bhattacharyya coefficient, sum sqrt(p q), of each topic of `a` with each of `b`: [a.size(), b.size()].
/// It is 1 for equal topics, and 0 for those with no word in common.
std::vector<double> topic_similarities(const UsedTopics& a, const UsedTopics& b, Device& device);

/// The Fisher-Rao distance of two topics, from 0 to pi.
inline double distance_at(double similarity) { return 2 * std::acos(std::min(similarity, 1.0)); }

struct PlaneMap {
  std::vector<std::array<double, 2>> points;
  double share_shown = 1;  // the two axes' share of the positive eigenvalues
};

/// Classical multidimensional scaling of [count, count] distances.
PlaneMap map_to_plane(const std::vector<double>& distances, Index count, Device& device);

}  // namespace infogeo::topics
