#pragma once

// What a consensus model keeps of the sweep that made it.

#include <optional>
#include <vector>

#include "engine/io/hdf5.hpp"

namespace infogeo::topics {

/// How well a topic recurs in runs from different seeds.
struct TopicStability {
  double similarity = 0;  // of its versions in two runs, on average; from -1 to 1
  double recurrence = 0;  // the share of the pairs of runs whose versions match
  bool is_stable = false;
};

/// The runs of one number of topics, pooled. The errors cover both the test documents and the seeds.
struct SweepPoint {
  Index topics = 0;
  double score = 0;  // the held-out log likelihood per word
  double score_error = 0;
  double difference = 0;  // from the best score, on the same documents
  double difference_error = 0;
  double coherence = 0;
  double share_stable = 0;  // of the topics
};

struct SweepRecord {
  std::vector<SweepPoint> points;         // by rising number of topics
  std::vector<TopicStability> stability;  // of each of the model's topics
  double chance = 0;                      // the similarity that a match must exceed

  /// Empty unless the model is a consensus.
  static std::optional<SweepRecord> read(const Hdf5File& model);
  void write(Hdf5File& model) const;
};

}  // namespace infogeo::topics
