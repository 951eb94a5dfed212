#pragma once

#include "engine/geometry/manifold.hpp"
#include "engine/geometry/predictions.hpp"

namespace infogeo::geometry {

enum class Voters { mean, knn };
constexpr auto names_of(Voters /*unused*/) { return std::array{"mean", "knn"}; }

/// What a saved model keeps of its settings.
struct ClassifierSettings {
  ManifoldSettings manifold;
  Voters method = Voters::mean;
  Index neighbours = 1;
};

/// Labelled points, the nearest of which vote: the training points themselves, or the mean of each class.
struct Classifier {
  ClassifierSettings settings;
  Labels labels;                  // of the voters
  std::optional<Items> examples;  // the voters, if they are in a file
  std::vector<double> means;      // the voters otherwise
};

/// Each point's fold, or -1 if it is never tested.
using Folds = std::vector<std::int32_t>;

/// One fold: the points that are labelled 1 or 'test'. Throws unless the others are 0 or 'train'.
Folds folds_by_split(const Labels& split);
/// Keeps each group whole: from the largest down, each joins the fold that is smallest so far. With a fold
/// for each group, the folds are in the groups' order.
Folds folds_by_group(const Labels& groups, Index folds);
/// Shuffles each class, and deals it round the folds.
Folds stratified_folds(const Labels& classes, Index folds, Index seed);
/// The points that are in some fold.
std::vector<Index> tested_places(const Folds& fold_of);

/// What a classifier is trained from.
struct Training {
  const ClassifierSettings& settings;
  const MeanSettings& mean;
  const Items& points;
  const Labels& labels;
  const Folds& fold_of;
  const std::vector<BadItem>& bad;
};

/// Fits and applies classifiers on one manifold. Its calls are collective.
template <class Real>
struct Classification {
  Manifold<Real>& manifold;
  const ArraySettings& arrays;
  const CacheSettings& cache;
  Runtime& runtime;

  /// Lists the bad points, or throws at one unless `arrays` skip them.
  std::vector<BadItem> check(const Items& points) const;
  /// Trains on the good points whose fold is not `left_out`.
  Classifier fit(const Training& training, Index left_out) const;
  /// A tie goes to the class that comes first, as in scikit-learn.
  Predictions predict(const Classifier& classifier, const Items& points) const;
  /// Predicts each fold from the others, and appends each fold's score to `scores`.
  Predictions cross_validate(const Training& training, std::vector<Score>& scores) const;
};

/// Scores the predictions for `points`, which may be a selection from the array that `truth` labels.
Score score_among(const Predictions& predictions, const Labels& classes, const Items& points,
                  const Labels& truth);

constexpr FileFormat classifier_format{"infogeo-classifier", 1, "a classifier"};

/// Call it on the root alone. `attributes` record the classifier's settings.
void save_classifier(const Classifier& classifier, const Attributes& attributes, const ArrayReader& training,
                     Element precision, const OutputFile& output);
/// `settings` are those that the file records. The voters stay in the file, as `examples`. Collective.
Classifier load_classifier(const Source& source, const ClassifierSettings& settings, const Ranks& ranks);

}  // namespace infogeo::geometry
