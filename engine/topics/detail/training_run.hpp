#pragma once

#include <optional>
#include <string>

#include "engine/topics/detail/topic_model.hpp"
#include "engine/topics/model_file.hpp"
#include "engine/topics/training.hpp"

namespace infogeo::topics {

/// A train command from its files to its result. All calls are collective.
class TrainingRun {
 public:
  /// Claims the output, opens the corpus and the checkpoint, and fills in the schedule's defaults.
  TrainingRun(TrainSettings& settings, const std::string& model_name, Runtime& runtime);

  const CorpusFile& corpus() const { return corpus_; }
  /// Null unless the run resumes.
  const ModelFile* checkpoint() const { return checkpoint_ ? &*checkpoint_ : nullptr; }

  TrainResult finish(TopicModel& model);

 private:
  void choose_schedule();
  void match_checkpoint(TopicModel& model);
  static void match_earlier_part(TopicModel& model, const ModelFile& earlier);

  TrainSettings& settings_;
  Runtime& runtime_;
  std::optional<Index> given_epochs_;
  Run run_;
  CorpusFile corpus_;
  std::optional<ModelFile> checkpoint_;
};

}  // namespace infogeo::topics
