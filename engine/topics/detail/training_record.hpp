#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/topics/completion.hpp"
#include "engine/topics/detail/corpus_survey.hpp"
#include "engine/topics/detail/topic_table.hpp"
#include "engine/topics/training.hpp"
#include "kernels/core/buffer.hpp"

namespace infogeo::topics {

/// The training curve, a row a step. A step's log likelihood waits on the device, so recording never stalls
/// it.
class Trace {
 public:
  static constexpr Index columns = 4;
  static constexpr const char* column_names = "step,documents,step_size,log_likelihood";

  explicit Trace(Device& device) : device_(device), waiting_(device, 1024) {}

  /// The row's log likelihood per word is `*fixed_point_sum * unit`.
  void record(Index step, Index documents, double step_size, const std::int64_t* fixed_point_sum,
              double unit);
  void record(Index step, Index documents, double step_size, double log_likelihood);

  const std::vector<double>& rows();
  void restore(std::vector<double> rows) {
    rows_ = std::move(rows);
    waiting_count_ = 0;
  }

 private:
  Device& device_;
  std::vector<double> rows_;  // those that still wait hold their unit in the last column
  Buffer<std::int64_t> waiting_;
  Index waiting_count_ = 0;
};

struct ValidationScore {
  Index step;
  Index documents;        // fitted by then
  double log_likelihood;  // per held-out word, as 'topics eval' gives it
};

/// The held-out score during training, and the early stop that follows from it. All ranks hold the same.
class Validation {
 public:
  /// Collective.
  Validation(const ValidationSettings& settings, const Corpus& training, Runtime& runtime);

  const std::vector<ValidationScore>& scores() const { return scores_; }
  const CorpusSketch& sketch() const { return sketch_; }
  bool is_renumbered() const { return test_.files()[0].is_renumbered(); }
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

/// What a model file has whichever method trains it: the topics, their corpus, and the curves of training.
/// All but `snapshot` is collective.
class TrainingRecord {
 public:
  /// `size` and `sketch` are the corpus's. `size` must outlive it.
  TrainingRecord(const TrainSettings& settings, const Corpus& corpus, const CorpusSize& size,
                 const CorpusSketch& sketch, Runtime& runtime);

  Trace& trace() { return trace_; }
  const CorpusSize& corpus_size() const { return size_; }

  /// Scores the topics, if that is wanted and it is their turn.
  void validate(Index steps, Index documents, const TopicTable& topics, View<const float> alpha);
  std::vector<ValidationScore> validation_scores() const;
  /// The stop reason for Job::ending, once the held-out score has stopped rising.
  std::string ending() const { return validation_ && validation_->has_stalled() ? "patience" : ""; }

  /// The documents of a model that is continued stay training documents.
  void follow(const ModelFile& earlier);
  /// Refuses a checkpoint of another corpus, or a damaged one. Returns its steps.
  Index resume(const ModelFile& checkpoint);
  /// Returns what writes the model file, for Job::snapshot. `write_rest` adds the priors and the method's own
  /// state.
  std::function<void(const OutputFile&)> snapshot(TopicSnapshot topics, Attributes attributes,
                                                  std::function<void(Hdf5File&)> write_rest);

 private:
  const Corpus& corpus_;
  const CorpusSize& size_;
  CorpusSketch sketch_;  // with the documents of any earlier model
  bool allows_seen_;
  Runtime& runtime_;
  std::vector<std::string> vocabulary_;  // on the root
  Trace trace_;
  std::optional<Validation> validation_;
};

}  // namespace infogeo::topics
