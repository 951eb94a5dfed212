#pragma once

#include "engine/data/items.hpp"
#include "engine/geometry/classify.hpp"
#include "engine/geometry/manifold.hpp"
#include "engine/io/array/labels.hpp"

namespace infogeo::geometry {

/// Labelled points, the nearest of which vote: the training points themselves, or the mean of each class.
struct Classifier {
  ClassifierSettings settings;
  Labels labels;                  // of the voters
  std::optional<Items> examples;  // the voters, unless they are
  std::vector<double> means;
};

/// A class for each point, or -1 where it is bad, and how far its nearest voter is.
struct Predictions {
  std::vector<std::int32_t> classes;
  std::vector<double> distances;
  std::vector<BadItem> bad;
};

/// Fits and applies classifiers on one manifold. Its calls are collective.
template <class Real>
struct Classification {
  Manifold<Real>& manifold;
  const ArraySettings& arrays;
  const CacheSettings& cache;
  Runtime& runtime;

  std::vector<BadItem> check(const Items& points) const;
  /// On the points at `places`, none of them bad.
  Classifier fit(const ClassifierSettings& settings, const MeanSettings& mean, const Items& points,
                 const Labels& labels, const std::vector<Index>& places) const;
  /// A tie goes to the class that comes first, as in scikit-learn.
  Predictions predict(const Classifier& classifier, const Items& points) const;
};

/// The commonest class of the voters that are not -1, the first of equals; or -1. `votes` is scratch.
std::int32_t count_votes(std::span<const std::int64_t> voters, const std::vector<std::int32_t>& class_of,
                         std::vector<std::int32_t>& votes);

/// Bad points are not counted. `place_of` finds a prediction's point in `truth`.
Score score_of(const Predictions& predictions, const Labels& classes, const Labels& truth,
               const std::function<Index(Index)>& place_of);
/// Throws if no true label is a class, as when one file has names and the other codes.
void require_related(const std::optional<Labels>& truth, const Labels& classes);

}  // namespace infogeo::geometry
