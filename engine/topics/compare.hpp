#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/topics/completion.hpp"
#include "engine/topics/pooled_scores.hpp"
#include "kernels/core/view.hpp"

namespace infogeo::topics {

/// Topics that are less alike than this are different ones. Of two even halves, each has about 0.7 with the
/// whole.
constexpr double default_match = 0.6;

struct CompareOptions {
  Index top;     // the words of each topic that count for coherence
  double match;  // the least similarity of topics that count as matched
};

/// Here and below, a figure that cannot be had is NaN.
struct ComparedModel {
  std::string file;
  std::string kind;
  Index topics = 0;
  Index topics_in_use = 0;
  double score = 0;  // the held-out log likelihood per word
  double score_error = 0;
  double difference = 0;  // from the best model's score, on the same documents
  double difference_error = 0;
  double coherence = 0;
  Index setting = 0;  // its place in Comparison::settings
};

/// How alike two models are, once each topic of the one with fewer has a partner of its own in the other.
struct Stability {
  Index first = 0;  // models, by their place in the list
  Index second = 0;
  Index pairs = 0;  // of topics
  double mean_similarity = 0;
  double share_matched = 0;  // of the pairs, with a similarity of `match` or more
};

/// Models that differ in their seed alone.
struct Setup {
  std::vector<Index> models;
  Index leader = 0;  // the one that scores best
};

struct Comparison {
  std::vector<ComparedModel> models;
  std::vector<Stability> stability;  // of every two models
  Index best = 0;                    // of the models
  std::vector<Setup> settings;
  Ranking ranking;  // of the settings
  Index documents = 0;
  Index heldout_tokens = 0;
};

/// Each model's mean coherence, over the `top` words of its topics in use. One pass over the documents serves
/// all. Collective; the result is the root's.
std::vector<double> mean_coherence(std::span<const ModelFile> models, Index top,
                                   std::span<const CorpusFile> documents, const Runtime& runtime);

/// Scores models of one vocabulary on the same documents, measures their coherence in `reference`, and
/// matches their topics. Collective; the result is the root's.
Comparison compare_topics(std::span<const ModelFile> models, const CompletionTest& test,
                          std::span<const CorpusFile> reference, const CompareOptions& options,
                          Runtime& runtime);

/// Gives each row a column of its own, so that the sum of their `gains` is greatest. The matrix is finite, on
/// the host, and has no more rows than columns. At most rows^2 columns steps.
std::vector<Index> best_assignment(View<const double, 2> gains);

}  // namespace infogeo::topics
