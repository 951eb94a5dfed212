#pragma once

#include "engine/geometry/detail/classifier.hpp"
#include "engine/geometry/detail/result_stream.hpp"

namespace infogeo::geometry {

/// A label for each item, of the kind that the user gave.
inline ResultPart label_part(const std::string& name, const Labels& classes) {
  if (classes.are_numbers) return {name, Element::int64};
  return {.name = name, .element = Element::int32, .texts = classes.names};
}

inline void write_labels(ResultStream& stream, const std::string& part,
                         const std::vector<std::int32_t>& codes, const Labels& classes) {
  if (!classes.are_numbers) return stream.write(part, codes);
  std::vector<std::int64_t> numbers;
  for (const std::int32_t code : codes) numbers.push_back(code < 0 ? -1 : std::stoll(classes.names[code]));
  stream.write(part, numbers);
}

/// Writes Predictions with labels of the kind that the user gave. Its calls are collective.
class PredictionFile {
 public:
  /// `extra` names one more whole number for each point, or is empty.
  /// `layout` has no parts yet, but for /status.
  PredictionFile(ResultLayout layout, const Labels& classes, std::string extra, const OutputSettings& output,
                 const std::vector<std::string>& inputs, Runtime& runtime)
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
