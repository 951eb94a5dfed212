#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/corpus/corpus_file.hpp"
#include "engine/topics/detail/topic_table.hpp"
#include "engine/topics/inference.hpp"
#include "engine/topics/model_file.hpp"
#include "engine/topics/vocabulary.hpp"

namespace infogeo::topics {

/// Which words of the test documents are to be predicted.
struct SplitSettings {
  Source heldout;  // their halves to predict; if it is empty, each is split at random
  Index seed = 0;
  bool allows_seen = false;
  InferenceSettings fit;
};

/// The scores of each document's held-out half. The vectors are on the root.
struct DocumentScores {
  std::vector<double> log_likelihoods;
  std::vector<Index> tokens;
  Index all_tokens = 0;
};

/// Test documents in two halves: proportions fitted to one predict the other. All calls are collective.
class CompletionTest {
 public:
  CompletionTest(const Source& test, const SplitSettings& split, const ModelFile& model, Runtime& runtime);
  CompletionTest(const Source& test, const SplitSettings& split, const Vocabulary& vocabulary,
                 Runtime& runtime);

  Index documents() const { return files_[0].documents(); }
  /// The test corpus, then the held-out one if there is one.
  std::span<const CorpusFile> files() const { return files_; }

  /// Throws if the model was trained on the test documents.
  void require_unseen_by(const ModelFile& model) const;
  /// For any model with the same vocabulary. Throws if there is no word to predict.
  DocumentScores score(const ModelFile& model) const;
  /// For topics in training.
  DocumentScores score(const TopicTable& topics, View<const float> alpha) const;

 private:
  DocumentScores score(Inferrer& inferrer) const;

  Runtime& runtime_;
  Index split_seed_;
  bool is_collapsed_;
  std::vector<CorpusFile> files_;
};

struct Estimate {
  double value = 0;
  double standard_error = 0;
};

/// sum(totals) / sum(tokens). Its error is the ratio estimator's, with the documents that have tokens as the
/// independent units; NaN for fewer than two.
Estimate per_token(std::span<const double> totals, std::span<const Index> tokens);

}  // namespace infogeo::topics
