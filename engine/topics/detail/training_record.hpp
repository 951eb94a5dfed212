#pragma once

#include <optional>

#include "engine/topics/detail/topic_table.hpp"
#include "engine/topics/detail/trace.hpp"
#include "engine/topics/detail/validation.hpp"

namespace infogeo::topics {

/// What a model file has whichever method trains it: the topics, their corpus, and the curves of training.
/// All but `snapshot` is collective.
class TrainingRecord {
 public:
  /// `size` and `sketch` are the corpus's, and must outlive it.
  TrainingRecord(const TrainSettings& settings, const Corpus& corpus, const CorpusSize& size,
                 const CorpusSketch& sketch, Runtime& runtime);

  Trace& trace() { return trace_; }
  const CorpusSketch& sketch() const { return sketch_; }
  void require_vocabulary_of(const ModelFile& model) const;

  /// Scores the topics, if that is wanted and it is their turn.
  void validate(Index steps, Index documents, const TopicTable& topics, View<const float> alpha);
  std::vector<ValidationScore> validation_scores() const;
  /// A Job's.
  std::string ending() const { return validation_ && validation_->has_stalled() ? "patience" : ""; }

  /// Refuses a checkpoint of another corpus, or a damaged one. Returns its steps.
  Index resume(const ModelFile& checkpoint);
  /// As a Job's. `write_rest` adds the priors and the method's own state.
  std::function<void(const OutputFile&)> snapshot(TopicSnapshot topics, Attributes attributes,
                                                  std::function<void(Hdf5File&)> write_rest);

 private:
  const Corpus& corpus_;
  const CorpusSize& size_;
  const CorpusSketch& sketch_;
  Runtime& runtime_;
  std::vector<std::string> vocabulary_;  // on the root
  Trace trace_;
  std::optional<Validation> validation_;
};

}  // namespace infogeo::topics
