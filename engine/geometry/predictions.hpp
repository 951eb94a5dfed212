#pragma once

// What all classifiers share: their predictions, their scores and the file that they write.

#include <functional>

#include "engine/data/result_stream.hpp"
#include "engine/geometry/settings.hpp"

namespace infogeo::geometry {

/// A class for each point, or -1 where it is bad, and how far its nearest voter is.
struct Predictions {
  std::vector<std::int32_t> classes;
  std::vector<double> distances;
  std::vector<BadItem> bad;
};

struct Score {
  Index correct = 0;
  Index tested = 0;
};

struct ClassifyResult {
  ArrayResult array;  // of the points that were classified
  std::vector<std::string> classes;
  std::optional<Score> score;  // if their true labels are known
  std::vector<Score> folds;
};

/// Counts the right predictions, leaving out bad points. `place_of` finds a prediction's point in `truth`.
Score score_of(const Predictions& predictions, const Labels& classes, const Labels& truth,
               const std::function<Index(Index)>& place_of);
/// Throws if no true label is a class, as when one file has names and the other codes.
void require_related(const std::optional<Labels>& truth, const Labels& classes);

/// Writes Predictions with labels of the kind that the user gave. Its calls are collective.
class PredictionFile {
 public:
  /// `extra` names one more whole number for each point, or is empty.
  /// `layout` has no parts yet, but for /status.
  PredictionFile(ResultLayout layout, const Labels& classes, std::string extra, const Sink& output,
                 const std::vector<Source>& inputs, Runtime& runtime)
      : classes_(classes),
        extra_(std::move(extra)),
        with_status_(!layout.parts.empty()),
        layout_(with_parts(std::move(layout))),
        stream_(runtime, output, inputs, layout_) {}

  Shape shape() const { return result_shape(layout_); }

  void write(const Predictions& predictions, const std::vector<Index>& extra,
             const std::optional<Score>& score) {
    write_labels(stream_, "result", predictions.classes, classes_);
    stream_.write("distance", predictions.distances);
    if (!extra_.empty()) stream_.write(extra_, extra);
    if (with_status_) stream_.write_status("status", std::ssize(predictions.classes), predictions.bad);
    stream_.finish(score ? Attributes{{"correct", score->correct}, {"tested", score->tested}} : Attributes{});
  }

 private:
  ResultLayout with_parts(ResultLayout layout) const {
    std::vector<ResultPart> all = {label_part("result", classes_), {"distance", Element::float64}};
    if (!extra_.empty()) all.push_back({extra_, Element::int64});
    layout.parts.insert(layout.parts.begin(), all.begin(), all.end());
    return layout;
  }

  const Labels& classes_;
  std::string extra_;
  bool with_status_;
  ResultLayout layout_;
  ResultStream stream_;
};

}  // namespace infogeo::geometry
