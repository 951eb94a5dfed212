#pragma once

// How alike topics are beyond their background: the word frequencies that all topics of a corpus share.

#include <cmath>
#include <span>
#include <vector>

#include "engine/topics/detail/used_topics.hpp"

namespace infogeo::topics {

/// The square roots of distributions lie on a sphere, where the Fisher metric is the usual one. Topics leave
/// the background there in some direction, and their similarity is the cosine of the angle between two such
/// directions: 1 for equal topics, and near 0 for unrelated ones.
///
/// A topic may also be just a flatter background, as one without tokens is, or a sharper one. That part of
/// its direction is left out, up to the distance from the background to the uniform distribution.
class Similarity {
 public:
  /// The background is the mean of these models', which have one vocabulary.
  explicit Similarity(std::span<const UsedTopics> models);

  /// Topics are counted as `UsedTopics` counts them, and models by their place in the list.
  struct Topic {
    Index model;
    Index place;
  };

  /// `coefficient` is the two topics' Bhattacharyya coefficient.
  double of(Topic a, Topic b, double coefficient) const;
  /// Of each topic of one model with each of another: [topics of a, topics of b].
  std::vector<double> table(Index a, Index b, Device& device) const;

 private:
  /// A topic's square root, in parts.
  struct Parts {
    double background = 0;
    double flatness = 0;       // along the way from the background to the uniform distribution
    double kept_flatness = 0;  // what counts of that
    double length = 0;         // of all that counts
  };

  std::span<const UsedTopics> models_;
  std::vector<std::vector<Parts>> parts_;
};

/// What a pair adds to a pairing of topics. It is the signed square, so that a close match is not given up
/// for two poor ones.
inline double gain_of_pairing(double similarity) { return similarity * std::abs(similarity); }

}  // namespace infogeo::topics
