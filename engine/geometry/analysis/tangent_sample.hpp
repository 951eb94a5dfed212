#pragma once

#include "engine/data/whole_array.hpp"
#include "engine/geometry/detail/pole.hpp"

namespace infogeo::geometry {

/// The good points of an array as vectors, a row each. Only the root has the rows.
struct TangentRows {
  Matrix rows;
  std::vector<Index> places;
  std::vector<BadItem> bad;
};

/// Points in the tangent space at the mean of the training points.
struct TangentSample {
  /// Collective.
  TangentSample(const Items& training, const std::optional<Items>& tested, const ManifoldSettings& manifold,
                const MeanRequest& request, bool with_logarithms, Runtime& runtime);

  Vector mean;
  MeanReport report;
  double epsilon = 0;
  TangentRows train;
  std::optional<TangentRows> test;
  Matrix logarithms;  // the training rows again, as users store tangent vectors

  const TangentRows& last() const { return test ? *test : train; }
};

/// Nothing if the specification is empty. Collective.
std::optional<Items> points_like(const Items& train, const std::string& specification, const ArrayForm& form,
                                 const ArraySettings& arrays, const Ranks& ranks);

}  // namespace infogeo::geometry
