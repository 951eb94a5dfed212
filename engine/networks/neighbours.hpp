#pragma once

// Classification by the distance between examples' tangent planes (Simard, LeCun and Denker, 1993).

#include "engine/data/result_stream.hpp"
#include "engine/networks/tangent_source.hpp"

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

/// Returns a model without weights, which has the training examples' classes and the encoding in which
/// examples are compared. Collective.
Model model_for_distances(const ExampleSource& train, const Ranks& ranks);

/// Writes each test example's vote as "result", the training example with the nearest plane as "neighbour",
/// and that plane's "distance" in the features' units. A tie goes to the label that sorts first. Returns how
/// many votes match the test's labels, if it has any. Collective.
std::optional<Index> classify_by_tangents(const TangentExamples& train, const TangentExamples& test,
                                          const Encoding& encoding, const TangentSearchOptions& options,
                                          ResultStream& stream, Runtime& runtime);

}  // namespace infogeo::networks
