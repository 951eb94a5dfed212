#pragma once

// Classification by the distance between examples' tangent planes (Simard, LeCun and Denker, 1993).

#include <functional>

#include "engine/networks/detail/tangent_source.hpp"

namespace infogeo::networks {

struct TangentExamples {
  const ExampleSource& examples;
  const TangentSource* tangents;  // null if they have none
};

struct TangentSearchOptions {
  Index voters = 1;
  /// How many of the nearest points have their planes compared.
  Index candidates = 100;
};

struct TangentVote {
  std::int32_t winner;  // a class of the training labels
  double distance;      // of the nearest plane, in the features' units
  Index neighbour;      // the training example that has that plane
};

/// Returns a model without weights, which has the training examples' classes and the encoding in which
/// examples are compared. Collective.
Model model_for_distances(const ExampleSource& train, const Ranks& ranks);

/// Gives each test example's vote to `take`, in order and on every rank. A tie goes to the label that sorts
/// first. Returns how many votes match the test's labels, if it has any. Collective.
std::optional<Index> classify_by_tangents(const TangentExamples& train, const TangentExamples& test,
                                          const Encoding& encoding, const TangentSearchOptions& options,
                                          Runtime& runtime,
                                          const std::function<void(const TangentVote&)>& take);

}  // namespace infogeo::networks
