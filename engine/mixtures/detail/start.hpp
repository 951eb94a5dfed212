#pragma once

#include "engine/mixtures/detail/posterior.hpp"
#include "engine/mixtures/detail/survey.hpp"

namespace infogeo::mixtures {

/// What clustering the survey's sample finds, in standard units.
struct Start {
  std::vector<Index> labels;  // of the sample's rows
  /// The covariance within a cluster, in the places of the Moments' products.
  std::vector<double> within;
  /// How many of the labels seem to be whole clusters, rather than pieces.
  Index clusters = 0;
};

/// The threads do not change the result.
Start find_start(const Survey& survey, const Moments& layout, Index components, Index seed, int threads);

}  // namespace infogeo::mixtures
