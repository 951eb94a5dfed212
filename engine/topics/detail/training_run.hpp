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
  /// Claims the output, opens the corpus and the checkpoint, and chooses the method and its budget.
  TrainingRun(TrainSettings& settings, const std::string& model_name, Runtime& runtime);

  const CorpusFile& corpus() const { return corpus_; }
  /// Null unless the run resumes.
  const ModelFile* checkpoint() const { return checkpoint_ ? &*checkpoint_ : nullptr; }

  /// By SVI. `start` is for a sampled one.
  TrainResult finish(TopicModel& model, ChainSettings start);
  /// By the sampler. `list` has the model's settings, and `earlier` is the model that the chain inherits.
  TrainResult finish(ChainSettings chain, SettingList& list, const ModelFile* earlier = nullptr);

 private:
  void choose_method();
  void choose_schedule();
  void choose_start();
  /// Of the whole corpus, or an estimate if it is too large to sample by default. Collective.
  Index count_tokens();
  void require_same_validation() const;
  void require_new(const CorpusSketch& sketch) const;
  static void match_earlier_part(TopicModel& model, const ModelFile& earlier);

  TrainSettings& settings_;
  Runtime& runtime_;
  std::string model_name_;
  std::optional<Index> given_epochs_;
  std::optional<Index> tokens_;
  Index longest_ = 0;  // of the documents that `count_tokens` saw
  Run run_;
  CorpusFile corpus_;
  std::optional<ModelFile> checkpoint_;
};

}  // namespace infogeo::topics
