#pragma once

#include <functional>
#include <vector>

#include "engine/topics/detail/completion.hpp"
#include "engine/topics/detail/corpus_sketch.hpp"
#include "engine/topics/training.hpp"

namespace infogeo::topics {

/// The held-out score during training, and the early stop that follows from it. All ranks hold the same.
class Validation {
 public:
  /// Collective. `vocabulary`, on the root, is that of `training`.
  Validation(const ValidationSettings& settings, const Corpus& training,
             const std::vector<std::string>& vocabulary, Runtime& runtime);

  const std::vector<ValidationScore>& scores() const { return scores_; }
  const CorpusSketch& sketch() const { return sketch_; }
  bool has_stalled() const;

  /// Collective. Scores the topics, if it is their turn.
  void after_step(Index steps, Index documents, const TopicTable& topics, View<const float> alpha);

  void resume(const Hdf5File& checkpoint);
  std::function<void(Hdf5File&)> snapshot() const;

 private:
  const ValidationSettings& settings_;
  Runtime& runtime_;
  CompletionTest test_;
  CorpusSketch sketch_;
  std::vector<ValidationScore> scores_;
};

}  // namespace infogeo::topics
