#pragma once

#include <string>
#include <vector>

#include "engine/topics/inference.hpp"

namespace infogeo::topics {

struct CompareSettings {
  std::vector<std::string> models;
  std::string test;
  SplitSettings split;
  Index top = 10;
  std::string reference;
  double match = 0.7;
  Sink output;

  void declare(SettingList& list);
};

/// Here and below, a figure that cannot be had is NaN.
struct ComparedModel {
  std::string file;
  std::string kind;
  Index topics = 0;
  Index topics_in_use = 0;
  double score = 0;  // as `evaluate_topics` gives it
  double score_error = 0;
  double difference = 0;  // from the best model's score, on the same documents
  double difference_error = 0;
  double coherence = 0;
};

/// How alike two models are, once each topic of the one with fewer has a partner of its own in the other.
struct Stability {
  Index first = 0;  // models, by their place in the list
  Index second = 0;
  Index pairs = 0;  // of topics
  double mean_similarity = 0;
  double share_matched = 0;  // of the pairs, with a similarity of `match` or more
};

struct Comparison {
  std::vector<ComparedModel> models;
  std::vector<Stability> stability;  // of every two models
  Index best = 0;
  /// Of the models within two standard errors of the best, the one with the fewest topics in use.
  Index smallest_as_good = 0;
  Index documents = 0;
  Index heldout_tokens = 0;

  bool is_as_good_as_best(Index model) const;
};

/// Scores the models on the same documents, and writes the table if one is asked for. Collective; the result
/// is the root's.
Comparison compare_topics(const CompareSettings& settings, Runtime& runtime);

}  // namespace infogeo::topics
