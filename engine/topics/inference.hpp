#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "engine/corpus/corpus_file.hpp"
#include "engine/io/choices.hpp"
#include "engine/runtime/runtime.hpp"
#include "engine/topics/detail/topic_table.hpp"
#include "engine/topics/detail/weight_rounds.hpp"
#include "engine/topics/model_file.hpp"
#include "kernels/scoring.hpp"

namespace infogeo::topics {

enum class InferenceMethod { collapsed, mean_field };
constexpr auto names_of(InferenceMethod /*unused*/) { return std::array{"collapsed", "mean-field"}; }

/// How a document's proportions are fitted under fixed topics.
struct InferenceSettings {
  std::optional<InferenceMethod> method;  // collapsed, unless a tolerance or a number of iterations is given
  std::optional<double> tolerance;
  std::optional<Index> iterations;

  bool is_collapsed() const {
    return method ? method == InferenceMethod::collapsed : !tolerance && !iterations;
  }
};

constexpr int collapsed_sweeps = 10;

struct DocumentMethod {
  WordWeighting weighting;
  DocumentFit fit;
  bool is_collapsed = false;

  static DocumentMethod collapsed(Index sweeps, View<const float> alpha = {}) {
    return {WordWeighting::posterior_mean, {alpha, static_cast<int>(sweeps)}, true};
  }
};

/// Fits documents under fixed topics. A large model is sharded over the ranks, so all calls are collective.
class Inferrer {
 public:
  /// Uses the model's alpha, whatever `method` has.
  Inferrer(const ModelFile& model, Runtime& runtime, const DocumentMethod& method);
  /// For topics that are already on the device.
  Inferrer(const TopicTable& topics, Runtime& runtime, const DocumentMethod& method);

  /// Calls `work(documents)` with this rank's part of each run of the corpus's documents.
  void for_each_share(const CorpusFile& corpus, const std::function<void(Range documents)>& work) const;

  /// Each document's topic proportions, [documents, K].
  std::vector<float> proportions(const DocumentSet& documents);

  /// For each document, the log probability of `unseen` under the proportions that `seen` gives.
  /// Needs the posterior mean as the weighting.
  std::vector<double> log_likelihoods(const DocumentSet& seen, const DocumentSet& unseen);

 private:
  Inferrer(std::unique_ptr<TopicTable> loaded, const TopicTable* lent, Runtime& runtime,
           const DocumentMethod& method);

  /// Hands `take` the proportions of some documents at a time, on the device, while the batch has the weights
  /// of their words. `mark_more` may ask for those of other words too.
  void fit(const DocumentSet& documents, const std::function<void(Range)>& mark_more,
           const std::function<void(Range, View<const float, 2> theta)>& take);

  Runtime& runtime_;
  DocumentMethod method_;
  Index retired_ = 0;
  std::unique_ptr<TopicTable> loaded_;  // a model's /lambda, without the topics that an HDP has retired
  const TopicTable& table_;
  Buffer<float> alpha_;
  HostPacker packer_;
  DeviceBatch batch_;
  WeightRounds rounds_;
  Buffer<float> gamma_;
  std::unique_ptr<ScoringKernels> scoring_;
  HostPacker unseen_packer_;
  Buffer<double> scores_;
};

/// Fits documents by collapsed updates, or by the mean field under the word weights of the model's training.
Inferrer proportion_inferrer(const ModelFile& model, const InferenceSettings& fit, Runtime& runtime);

}  // namespace infogeo::topics
